"""A threshold that is chosen on validation data, and applied to the data in hand."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import as_warning, doubt, note
from hitmiss.core.wording import said
from hitmiss.results.result import evaluation_of
from hitmiss.studies.request import Request
from hitmiss.tasks.evaluation import Evaluation

if TYPE_CHECKING:
    from hitmiss.stats.threshold_choice import ThresholdChoice


def _validations(evaluation: Evaluation, request: Request) -> list[Evaluation]:
    """The model's, and any baseline's."""
    given = request.threshold_from if isinstance(request.threshold_from, list | tuple) else [request.threshold_from]
    if not all(isinstance(one, str | os.PathLike) for one in given):
        return list(map(evaluation_of, given))
    if (read := evaluation.origin.other_data) is None:
        raise InputError("This result was not read from files. Evaluate the validation data too, and give its result.")
    paths = list(map(os.fspath, given))
    if evaluation.has_images:
        if len(paths) < 2:
            raise InputError(f"{option('threshold_from')} takes the validation data's truth, and then its predictions.")
        return [read([paths[0], path]) for path in paths[1:]]
    other = request.baseline
    if other is None or not isinstance(other, str | os.PathLike):
        return [read(paths)]
    if os.path.exists(other):
        return [read([path]) for path in paths]
    own = read(paths)
    assert own.origin.other_model is not None
    return [own, own.origin.other_model(os.fspath(other))]


def at_validated_thresholds(models: list[Evaluation], request: Request) -> "tuple[list[Evaluation], ThresholdChoice]":
    """Here each threshold is a plain number, which flatters nothing."""
    from hitmiss.stats.threshold_choice import choose

    validations = _validations(models[0], request)
    if len(validations) != len(models):
        raise InputError(
            f"{option('threshold_from')} takes the validation predictions of each model, the baseline's last, since "
            f"each gets its own threshold. That is {len(models)}, and not {len(validations)}."
        )
    moved, choices = [], []
    for model, validation in zip(models, validations, strict=True):
        if validation.task != model.task or (not model.has_class_rankings and validation.classes != model.classes):
            raise InputError(f"{option('threshold_from')}: the validation data has another task, or other classes.")
        choices.append(choose(validation, request.threshold, request.assurance, request.per_class, request.seed))
        source = validation.origin.label or "the validation data"
        findings = [
            note(
                "threshold-validated",
                f"The threshold was chosen on {source}, by {choices[-1].rule}.",
                source=validation.origin.label,
                rule=choices[-1].rule,
            )
        ]
        if validation.has_scores_of(model):
            text = "The validation data is the data in hand, so the numbers at its threshold flatter the model."
            findings = [doubt("threshold-validated", text, "same")]
        doubts = [one for one in validation.input_findings if one.severity == "warning"]
        if "fppi" in choices[-1].rule.lower():
            doubts += [as_warning(one) for one in validation.at_threshold(0).findings if one.code == "images-unlisted"]
        findings += [
            one._replace(message=said(f"In the validation data: {one.message}", "of-validation", text=one.message))
            for one in doubts
        ]
        settings = {**model.input_settings, "threshold_rule": choices[-1].rule, "threshold_from": "validation"}
        origin = model.origin._replace(paths=(*model.origin.paths, *validation.origin.absolute()))
        model = replace(model.at_threshold(choices[-1].threshold), input_settings=settings, origin=origin)
        moved.append(model.with_findings([*findings, *choices[-1].findings]))
    return moved, choices[0]
