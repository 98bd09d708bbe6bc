"""Writes a report from Python."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from hitmiss.analysis.gates import parse_requirement
from hitmiss.analysis.study import Study
from hitmiss.analysis.targets import check_result
from hitmiss.analysis.uncertainty.pairing import check_paired, in_same_order
from hitmiss.analysis.uncertainty.resampling import USUAL_RESAMPLES
from hitmiss.core.arrays import ArrayLike
from hitmiss.core.result import Result
from hitmiss.present.output_files import check_not_input, write_file
from hitmiss.present.report.page import render
from hitmiss.readers.files import PathLike


def report(
    result: Result,
    path: PathLike,
    *,
    baseline: Result | None = None,
    require: str | Sequence[str] = (),
    by: ArrayLike = None,
    images: PathLike | None = None,
    title: str | None = None,
    language: str = "en",
    confidence: float = 0.95,
    seed: int = 0,
    resamples: int = USUAL_RESAMPLES,
) -> Path:
    """Writes one HTML file that works offline, in English (`en`) or Korean (`ko`), and returns its path.

    `require` holds rules such as `ap[*]>=0.4`. `by` maps names to what `slices` takes, or names a field of the
    images. `images` is the folder of pictures for the gallery, if the data set did not give one.
    """
    check_result(result)
    if baseline is not None:
        baseline = in_same_order(result, baseline)
        check_paired(result, baseline)
    rules = [require] if isinstance(require, str) else require
    is_by_id = isinstance(by, Mapping) and all(
        np.isscalar(value) and not (result.task == "detection" and isinstance(key, str)) for key, value in by.items()
    )
    if (is_by_id and by) or not (by is None or isinstance(by, Mapping)):
        by = {by if isinstance(by, str) else getattr(by, "name", None) or "by": by}
    study = Study(
        result=result,
        baseline=baseline,
        requirements=[parse_requirement(rule, baseline is not None) for rule in rules],
        by=by or {},
        options={"confidence": confidence, "seed": seed, "resamples": resamples},
    )
    check_not_input(os.fspath(path), study.input_files)
    write_file(os.fspath(path), render(study, language, title, images))
    return Path(path)
