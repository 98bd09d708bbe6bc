"""Picks a classifier's columns where their headings leave no doubt."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, note
from hitmiss.core.keys import Key
from hitmiss.core.wording import folded, heading_key, listing, said
from hitmiss.readers.tables.table import Table, several_files_hint
from hitmiss.tasks.classifiers.scores import ROUNDING_OF_SUMS

# Headings as `heading_key` spells them. A second group counts only where none of the first is present.
_TRUTH = (
    "ytrue truth true truelabel truelabels trueclass groundtruth gt gtlabel gold goldlabel actual actuallabel "
    "actualclass ytest reference obs observed 정답 실제 실제값",
    "label labels target targets y class outcome 라벨 레이블",
)
_SCORE = (
    "score scores yscore yscores proba probas prob probs probability probabilities yproba yprob ypredproba "
    "predproba predprob predictionscore predscore 점수 확률 예측확률 예측점수",
    "confidence conf logit logits p",
)
_PREDICTED = (
    "ypred pred preds predicted prediction predictions predictedlabel predlabel predictedclass predclass yhat "
    "estimate predict predictionlabel 예측 예측값",
)
LIKELY_HEADINGS = frozenset(" ".join((*_TRUTH, *_SCORE, *_PREDICTED)).split())
ID_HEADINGS = frozenset(("id", "ids", "sampleid", "rowid", "imageid", "filename", "uid", "uuid"))
_TRUTH_PREFIX = re.compile(r"(y_?true|truth|true|actual|gt|label|target|y)[ _.:-]+(?!pred|score|prob|hat)(.+)", re.I)
_SCORE_WORD = re.compile(r"(^|[^a-z])(score|prob|proba|probability)([^a-z]|$)", re.I)
# Too little to go by alone; the values must show it.
SCORE_HINT = re.compile(r"^pr?(\d+$|[ _.(](?!val))|prob|conf|score|확률|점수", re.I)
WEAK_TRUTH, SURE_SCORE = _TRUTH[1].split(), _SCORE[0].split()
_MOST_LABELS_SOUGHT = 25_000


def _named(table: Table, groups: Sequence[str], free: Sequence[str]) -> list[str]:
    for group in groups:
        if found := [heading for heading in table.among(group.split()) if heading in free]:
            return found
    return []


def is_indicator(table: Table, heading: str) -> bool:
    values = table.numbers_if_any(heading)
    return values is not None and bool(((values == 0) | (values == 1) | (values != values)).all())


def has_fractions(table: Table, heading: str) -> bool:
    values = table.numbers_if_any(heading)
    return values is not None and values.dtype.kind == "f" and bool((np.floor(values) < values).any())


def holds_labels(table: Table, heading: str, classes: Sequence[Key]) -> bool:
    """As a human reader's column does. Grades from 1 to 5 for two classes are scores."""
    if table.width(heading) > 1 or has_fractions(table, heading):
        return False
    if len(classes) != 2:
        return True
    values = table.keys(heading, labels=True).values.values
    return len(values) <= 2 or any(isinstance(value, str) and value for value in values)


def _refuse(table: Table, role: str, flags: str, candidates: Sequence[str]) -> InputError:
    return InputError(
        f"{table.name}: it is not clear which column holds the {role}. "
        f"Name it with {flags}; the candidates are {listing(candidates, most=20)}."
        + (f" {several_files_hint()}" if len(table.parts) > 1 else "")
        + (f" If it has no header, give {option('columns')}." if not table.among(LIKELY_HEADINGS) else "")
    )


def pick_truth(table: Table, free: list[str], own_file: bool) -> list[str]:
    """Several columns mean several labels for each row."""
    named = _named(table, _TRUTH, free)
    if len(named) == 1:
        return named
    if not named:
        prefixed = [heading for heading in free if _TRUTH_PREFIX.fullmatch(heading)]
        for headings in (prefixed, free if own_file else []):
            if (len(headings) == 1 and own_file) or (
                len(headings) > 1 and all(is_indicator(table, h) for h in headings)
            ):
                return headings
    flags = option("truth") + ("" if own_file or len(free) > 1 else f", or give {option('truth_file')}")
    raise _refuse(table, "truth", flags, named or free)


def label_names(headings: Sequence[str]) -> list[str]:
    """`true_cat, true_dog` are the labels `cat, dog`."""
    matches = [_TRUTH_PREFIX.fullmatch(heading) for heading in headings]
    shared = len({match and match[1] for match in matches}) == 1
    return [match[2] if match and shared else heading for match, heading in zip(matches, headings, strict=True)]


class _Family(NamedTuple):
    """Headings between one prefix and one suffix."""

    of_labels: list[str]
    whole: list[str]  # with those that may be of classes that the truth lacks


def _families(headings: Sequence[str], labels: Sequence[str]) -> list[_Family]:
    wanted = {folded(label) for label in labels}
    texts = {folded(heading): heading for heading in headings}
    probe, are_numbers = max(wanted, key=len), all(label.removeprefix("-").isdigit() for label in wanted)
    ends = dict.fromkeys(
        (text[: found.start()], text[found.start() + len(probe) :])
        for text in texts
        for found in re.finditer(f"(?={re.escape(probe)})", text)
    )
    families = []
    for prefix, suffix in ends:
        if all(prefix + label + suffix in texts for label in wanted):
            fitting = (text for text in texts if text.startswith(prefix) and text.endswith(suffix))
            names = {texts[text]: text[len(prefix) : len(text) - len(suffix)] for text in fitting}
            others = {name for name in names.values() if name and (prefix or suffix) and name.isdigit() == are_numbers}
            families.append(
                _Family(*([one for one, name in names.items() if name in some] for some in (wanted, wanted | others)))
            )
    return families


def _completed(table: Table, family: _Family, free: Sequence[str]) -> list[str]:
    """With the columns of classes that the truth lacks. Where rows can add up to 1, that tells which those are."""
    columns = {one: values for one in free if (values := table.numbers_if_any(one)) is not None and values.ndim == 1}
    if not set(family.of_labels) <= columns.keys():
        return family.of_labels
    ours = np.column_stack([columns[one] for one in family.of_labels])
    # A column such as `score_max` only repeats one of the others.
    others = [one for one in columns if one not in family.of_labels and not (columns[one] == ours.T).any(axis=0).all()]
    named = [one for one in others if one in family.whole]
    room = 1 + ROUNDING_OF_SUMS - ours.sum(axis=1)
    fitting = [
        one for one in others if has_fractions(table, one) and not ((columns[one] < 0) | (columns[one] > room)).any()
    ]
    for extra in (named, [], [one for one in fitting if one in named], fitting):
        if not (np.abs(ours.sum(axis=1) + sum(columns[one] for one in extra) - 1) > ROUNDING_OF_SUMS).any():
            return [one for one in free if one in family.of_labels or one in extra]
    return [one for one in family.whole if one in family.of_labels or one in named]


def may_be_confidence(scores: Array | None, class_count: int) -> bool:
    """The highest of the classes' probabilities is at least their mean."""
    if scores is None or scores.ndim > 1:
        return False
    return not ((scores > 1) | (scores < 1 / max(class_count, 2) - ROUNDING_OF_SUMS)).any()


def likely_predicted(table: Table, free: list[str]) -> list[str]:
    return _named(table, _PREDICTED, free) or (free if len(free) == 1 and heading_key(free[0]) == "values" else [])


def pick_for_labels(table: Table, free: list[str], labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """The score columns and the predicted columns, where a row may have several labels."""
    families = [family.of_labels for family in _families(free, labels)] or [
        [heading] for heading in free if table.width(heading) == len(labels)
    ]
    if not families and all(heading.isdigit() for heading in free) and len(free) == len(labels):
        families = [free]
    predicted = [family for family in families if all(is_indicator(table, heading) for heading in family)]
    scores = [family for family in families if family not in predicted]
    if not families or len(scores) > 1 or len(predicted) > 1:
        raise _refuse(table, "scores of each label", f"{option('score')} or {option('predicted')}", free)
    return (scores[0] if scores else []), (predicted[0] if predicted else [])


def pick_for_classes(table: Table, free: list[str], classes: Sequence[str]) -> tuple[list[str], list[str]]:
    """The score columns and the predicted column, where a row has one class."""
    flags = f"{option('score')} or {option('predicted')}"
    predicted = likely_predicted(table, free)
    as_scores = [heading for heading in predicted if has_fractions(table, heading) or table.width(heading) > 1]
    predicted = [heading for heading in predicted if heading not in as_scores]
    others = [heading for heading in free if heading not in predicted]
    families = _families(others, classes) if 1 < len(classes) <= _MOST_LABELS_SOUGHT else []
    families = [
        family for family in families if all(table.numbers_if_any(heading) is not None for heading in family.of_labels)
    ]
    single = _named(table, _SCORE, others) + as_scores
    # `score_0, score_1` may as well be two models, so beside a plain `score` they give way.
    if len(families) == 1 and not (single and len(classes) == 2):
        choices = [_completed(table, families[0], others)]
    else:
        worded = [heading for heading in others if _SCORE_WORD.search(heading)]
        numbered = [others] if len(others) > 1 and all(heading.isdigit() for heading in others) else []
        hinted = [one for one in others if not predicted and SCORE_HINT.search(one) and has_fractions(table, one)]
        choices = [[heading] for heading in single or worded] or [one.whole for one in families] or numbered
        choices = choices or [[heading] for heading in hinted]
    if len(classes) > 2:
        wide = [choice for choice in choices if len(choice) > 1 or table.width(choice[0]) > 1]
        # A lone column is the confidence in the predicted class. Without that, the third class is the fault.
        is_lone = len(choices) == 1 and (
            not predicted or may_be_confidence(table.numbers_if_any(choices[0][0]), len(classes))
        )
        choices = wide or choices * is_lone
    if len(choices) > 1 or len(predicted) > 1 or not (choices or predicted):
        named = [heading for choice in choices for heading in choice] + predicted
        raise _refuse(table, "scores or predictions", flags, named or free)
    return (choices[0] if choices else []), predicted


def picked_finding(picked: dict[str, list[str]]) -> Finding:
    roles = {"truth": "the truth", "score": "the scores", "predicted": "the predicted labels"}
    parts = [f"{listing(headings, 4)} as {roles[role]}" for role, headings in picked.items() if headings]
    first = next(role for role, headings in picked.items() if headings)
    return note(
        "columns-picked",
        f"Took {'; '.join(parts)}. Choose other columns with options such as {option(first)}.",
        columns=[
            said("", "option-value", name=option(role), value=listing(headings, 4))
            for role, headings in picked.items()
            if headings
        ],
    )
