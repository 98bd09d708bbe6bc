"""The options that say how to read a classifier's tables, and what to measure on them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from hitmiss.core.options import checked_options, declared, heading_list, typed_labels, typed_numbers
from hitmiss.readers import files
from hitmiss.readers.files import ENCODING_HELP

TASKS = ("binary", "multiclass", "multilabel")
_COLUMNS, _METRICS = "COL[,COL...]", "Metrics"
_LABELS: dict[str, Any] = {"kind": list[str], "from_text": typed_labels}


@dataclass(frozen=True, kw_only=True, eq=False)
class TableRequest:
    tables: Sequence[str] = ()
    by: Sequence[str] = ()  # columns that will be asked for, and so have no other role
    uses_threshold: bool = False
    is_long: bool = False  # several models or runs stand one below the other, so ids repeat

    truth: str | None = declared("The column of true labels; several for multilabel.", _COLUMNS)
    score: str | None = declared("The column of scores, or one for each class. * matches any text.", _COLUMNS)
    predicted: str | None = declared("The column of predicted labels.", _COLUMNS)
    positive: str | None = declared("The positive label, unless the labels are 0 and 1.", "LABEL", parse=str)
    weight: str | None = declared("The column of row weights.", "COL")
    group: str | None = declared(
        "The column that marks rows belonging together, such as a patient's.", "COL", on_dask=False
    )
    fold: str | None = declared(
        "The column of cross-validation folds; or those of the repeat and the fold.", "COL[,COL]", on_dask=False
    )
    costs: str | None = declared(
        "The column of what a mistake costs, or such as fp=5,fn=amount. Adds mean_cost, and the rule cost.",
        "COL",
        on_dask=False,
    )
    truth_file: str | None = declared("A second table that holds the truth.", "FILE", parse=os.fspath, on_dask=False)
    id: str | None = declared("The column that pairs the two tables; else rows pair by position.", "COL")
    classes: Sequence[str] | None = declared(
        "The class of each score column, or a file with one on each line.", "NAME,NAME..."
    )
    task: str | None = declared("By default this follows from the columns.", choices=TASKS)
    columns: Sequence[str] | None = declared(
        "Headings for a table that has none: truth,score.", "NAME,NAME...", parse=heading_list
    )
    truth_columns: Sequence[str] | None = declared(
        "The same for the truth's file.", "NAME,NAME...", parse=heading_list, on_dask=False
    )
    sheet: str | None = declared("The sheet of a workbook.", "NAME")
    encoding: str | None = declared(ENCODING_HELP, "NAME")

    @property
    def cost_parts(self) -> dict[str, str]:
        """For false alarms and for misses, a heading or a number."""
        if self.costs is None or "=" not in self.costs:
            return {} if self.costs is None else {"fp": self.costs, "fn": self.costs}
        pairs = (part.partition("=") for part in self.costs.split(","))
        return {kind.strip().lower(): name.strip() for kind, _, name in pairs}


def table_request(**given: Any) -> TableRequest:
    request = checked_options(TableRequest, **given)
    if not isinstance(classes := request.classes, str | os.PathLike):
        return request if classes is None else replace(request, classes=list(map(str, classes)))
    is_file = os.path.isfile(classes := os.fspath(classes))
    return replace(
        request,
        classes=files.read_lines(classes, request.encoding)
        if is_file
        else [name.strip() for name in classes.split(",")],
    )


def _typed_ks(text: str) -> list[float]:
    return [int(k) if k.is_integer() else k for k in typed_numbers(text, "--top-k")]


@dataclass(frozen=True, kw_only=True, eq=False)
class TaskOptions:
    """Each is for some tasks only."""

    threshold: Any = None
    ignore_label: Any = declared(
        "Leave out the rows with this truth, such as -100.", "LABEL", tasks=TASKS, on_dask=False, **_LABELS
    )
    abstain: Any = declared(
        "The predicted label that means no answer. Adds coverage.", "LABEL", tasks=TASKS[:2], on_dask=False, **_LABELS
    )
    only_classes: Any = declared(
        "Average over these classes alone; other answers still count as mistakes.",
        "NAME,NAME...",
        tasks=TASKS[1:],
        **_LABELS,
    )
    logits: bool = declared("The scores are logits.", kind=bool, default=False, tasks=TASKS, on_dask=False)
    prevalence: float | None = declared(
        "Evaluate as if this share of the rows were positive.",
        "SHARE",
        kind=float,
        tasks=["binary"],
        on_dask=False,
        panel=_METRICS,
    )
    max_fpr: float | None = declared(
        "Add the partial ROC AUC up to this false positive rate.",
        "RATE",
        kind=float,
        tasks=["binary"],
        on_dask=False,
        panel=_METRICS,
    )
    top_k: int | Sequence[int] | None = declared(
        "The k of top-k accuracy. Default: 2,3,5.",
        "K[,K...]",
        from_text=_typed_ks,
        tasks=["multiclass"],
        panel=_METRICS,
    )
    one_vs_one: bool = declared(
        "Add the one-vs-one ROC AUC.", kind=bool, default=False, tasks=["multiclass"], on_dask=False, panel=_METRICS
    )
