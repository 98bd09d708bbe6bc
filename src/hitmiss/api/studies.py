"""All that the command can ask about a result, and its report."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hitmiss.core.arrays import ArrayLike
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import issue_warnings
from hitmiss.core.options import changed_options, checked_options
from hitmiss.present.output_files import check_not_input
from hitmiss.present.page_options import USUAL_MEGABYTES, PageOptions, cells_from
from hitmiss.readers.files import PathLike
from hitmiss.results.result import AnyResult, evaluation_of
from hitmiss.studies.analysis import analyse
from hitmiss.studies.request import Request
from hitmiss.studies.study import Study, analysis_of

if TYPE_CHECKING:
    from hitmiss.studies.leaderboard import Leaderboard


def study(
    result: AnyResult,
    *,
    baseline: AnyResult | PathLike | None = None,
    threshold: ArrayLike = None,
    threshold_from: AnyResult | PathLike | Sequence[AnyResult | PathLike] | None = None,
    assurance: float | None = None,
    per_class: bool = False,
    require: str | Sequence[str] = (),
    by: ArrayLike = None,
    metrics: str | Sequence[str] | None = None,
    intervals: bool = False,
    calibration: bool = False,
    errors: bool = False,
    confidence: float = 0.95,
    seed: int = 0,
    resamples: int = 1000,
    method: str | None = None,
) -> Study:
    """Ask about a result what the command's options ask.

    Parameters
    ----------
    result : a result
        Of any task.
    baseline : a result, str or path, optional
        Another model on the same data. For a result that was read from files, also its predictions' path or its
        columns.
    threshold : float, dict, str or ThresholdChoice, optional
        A score for both models, or a rule that chooses one for each. A choice that was made on other data counts as a
        plain score, for the result alone.
    threshold_from : a result or paths, optional
        Validation data, on which the rule chooses. With a baseline, a result for each model; or for a detector the
        paths of the truth and of each model's predictions.
    assurance, per_class
        With a rule, as for `choose_threshold`.
    require : str or sequence of str
        Rules such as `ap[*]>=0.4` and `not_worse(roc_auc)`.
    by : optional
        What `slices` takes, a dict of those by name, or a list of headings or fields.
    metrics : str or sequence of str, optional
        Shown in place of the usual ones, and added to the JSON: `youden`, or `recall[*]` for each class.
    method : str, optional
        As for `interval` and `compare`. Metrics that it does not apply to get their usual one.
    intervals, calibration, errors : bool
        Add confidence intervals, the reliability curve, and what the model gets wrong.
    confidence : float
        The level of intervals and tests.
    seed, resamples : int
        For the bootstrap.

    Returns
    -------
    Study
        It prints as the command does, and `to_dict()` is the command's JSON.

    Examples
    --------
    >>> import hitmiss as hm
    >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
    >>> old = hm.binary([1, 0, 1, 0], [0.6, 0.7, 0.5, 0.1])
    >>> hm.study(result, baseline=old, metrics="youden").comparison["youden"].difference
    0.0
    """
    request = checked_options(
        Request,
        baseline=baseline,
        threshold=threshold,
        threshold_from=threshold_from,
        assurance=assurance,
        per_class=per_class,
        require=require,
        by=by,
        metrics=metrics,
        intervals=intervals,
        calibration=calibration,
        errors=errors,
        confidence=confidence,
        seed=seed,
        resamples=resamples,
        method=method,
    )
    analysis = analyse(evaluation_of(result), request)
    if analysis.uses_uncertainty:
        issue_warnings(analysis.evaluation.doubts_of_uncertainty())
    return Study(analysis)


def _rows_given(subject: object) -> int:
    rows = getattr(getattr(subject, "evaluation", None), "held_rows", None)
    if rows is None or rows.was_sorted:
        raise InputError(
            "metadata goes with a classifier's result whose rows are in the order in which they were given."
        )
    return len(rows.truth if rows.is_kept is None else rows.is_kept)


def report(
    result: "AnyResult | Study | Leaderboard",
    path: PathLike,
    *,
    baseline: AnyResult | PathLike | None = None,
    threshold: ArrayLike = None,
    require: str | Sequence[str] = (),
    by: ArrayLike = None,
    images: PathLike | None = None,
    metadata: Any = None,
    report_size: float = USUAL_MEGABYTES,
    title: str | None = None,
    language: str = "en",
    confidence: float = 0.95,
    seed: int = 0,
    resamples: int = 1000,
) -> Path:
    """Write a report, by its suffix: an offline `.html` page, `.md` for a pull request, `.tex` or `.xlsx`.

    Parameters
    ----------
    result : a result or Study
        A study has its own baseline, threshold and other settings.
    path : path
        Never one of the files that were evaluated.
    baseline, threshold, require, by, confidence, seed, resamples
        For a result, as `study` takes them.
    images : path, optional
        The folder of pictures, if the data set did not give one. A classifier's ids, or a column, name the files.
    metadata : data frame or dict, optional
        Columns to show beside a classifier's mistakes, with a value for each row. By default its table's others.
    report_size : float
        The most that a page may take, in megabytes. It says what it left out.
    title : str, optional
        Stands beside the page's heading.
    language : {"en", "ko"}
        English or Korean.

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> import hitmiss as hm
    >>> import pathlib, tempfile
    >>> result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     "Chosen threshold" in hm.report(result, pathlib.Path(folder, "r.html"), threshold="f1").read_text("utf-8")
    True
    """
    from hitmiss.present.reports import write_report
    from hitmiss.studies.leaderboard import Leaderboard, standings_of

    given: dict[str, Any] = {
        "baseline": baseline,
        "threshold": threshold,
        "require": require or None,
        "by": by,
        "confidence": confidence,
        "seed": seed,
        "resamples": resamples,
    }
    if not isinstance(result, Study | Leaderboard):
        result = study(result, **given)
    elif unused := changed_options(checked_options(Request, **given)):
        raise InputError(
            f"A study or a ranking has its own settings. Give {option(next(iter(unused)))} to that instead."
        )
    subject = standings_of(result) if isinstance(result, Leaderboard) else analysis_of(result)
    check_not_input(os.fspath(path), subject.input_files)
    cells_of = None if metadata is None else cells_from(metadata, _rows_given(subject))
    write_report(subject, os.fspath(path), PageOptions(language, title, images, report_size, cells_of))
    return Path(path)
