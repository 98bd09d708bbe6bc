"""Findings for when a rare class makes accuracy or ROC AUC flatter the model."""

from hitmiss.core.findings import Finding, note

_IMBALANCED = 1.3  # the commonest class, as a multiple of an even share
_ACCURACY_GAP, _CLEAR_LEAD = 0.05, 0.15
_RARE = 0.1
_GOOD_LOOKING_AUC = 0.8
_AUC_GAP = 0.1


def accuracy_findings(accuracy: float, balanced: float, chance: float, class_count: int) -> list[Finding]:
    # Far above chance, accuracy shows real skill, whatever the rare classes do.
    hides_rare_class = accuracy - balanced >= _ACCURACY_GAP and accuracy - chance < _CLEAR_LEAD
    only_looks_good = 0.5 < accuracy <= chance < 1
    if not (chance * class_count >= _IMBALANCED and (hides_rare_class or only_looks_good)):
        return []
    message = (
        f"Accuracy is {accuracy:.4g}, but always giving the commonest answer scores {chance:.4g}. "
        f"Judge by balanced accuracy ({balanced:.4g}), or by precision and recall."
    )
    return [note("accuracy-misleads", message, accuracy=accuracy, chance=chance, balanced=balanced)]


def auc_findings(auc: float, average_precision: float, prevalence: float) -> list[Finding]:
    if not (prevalence < _RARE and auc >= _GOOD_LOOKING_AUC and auc - average_precision >= _AUC_GAP):
        return []
    message = (
        f"Only {100 * prevalence:.2g}% of rows are positive, so ROC AUC ({auc:.4g}) hardly feels false alarms. "
        f"Average precision ({average_precision:.4g}) shows what they cost."
    )
    return [note("auc-misleads", message, share=100 * prevalence, auc=auc, precision=average_precision)]
