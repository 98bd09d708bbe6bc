"""`hitmiss rank`"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hitmiss.cli.declare import Argument, Command, among
from hitmiss.cli.detection import FIELDS, FILE_OPTIONS, RULES
from hitmiss.cli.options import BETA, FILES, JSON, SIDES, THREADS
from hitmiss.cli.output import checked_request, file_title, print_all, write_files
from hitmiss.core.errors import InputError
from hitmiss.core.options import Option, options_of
from hitmiss.readers.detection_options import ReadingOptions, reading_options
from hitmiss.readers.models import named_paths
from hitmiss.readers.table_options import TableRequest, TaskOptions, table_request
from hitmiss.studies.request import Request
from hitmiss.tasks.detection.protocols import choose_protocol
from hitmiss.tasks.evaluation import Evaluation

_MODELS = Argument("MODEL...", "A file for each model, or NAME=PATTERN for the runs of one method.", is_repeatable=True)
_ASKED = ("metrics", "threshold", "assurance", "per_class", "by", "confidence", "seed", "resamples")
_SHARED = {
    "threads": THREADS,
    "metric": Option("What to rank by, such as roc_auc, map or ap[dog].", "KEY", panel="Metrics"),
    "beta": BETA,
    **{name: options_of(Request)[name] for name in _ASKED},
    "metrics": options_of(Request)["metrics"]._replace(help="Show these too: precision,recall."),
    "json": JSON,
    **FILES,
}
_LAYOUTS = {
    "models": Option("In one table, each model's column of scores or labels. * matches any text.", "COL,COL..."),
    "model_column": Option("In a long table, the column that names the model.", "COL"),
    "run": Option("In a long table, the column that names the run, such as its seed.", "COL"),
}


def _request(given: Mapping[str, Any], inputs: Sequence[str | None]) -> tuple[Request, Any]:
    return checked_request(dict.fromkeys(options_of(Request)) | dict(given), inputs)


def _show(
    given: Mapping[str, Any], runs: Iterable[tuple[str, Evaluation]], request: Request, inputs: Sequence[str | None]
) -> None:
    from hitmiss.studies.leaderboard import Leaderboard
    from hitmiss.studies.standing_tables import standing_tables
    from hitmiss.studies.standings import ranked

    standings = ranked(runs, given["metric"], request)
    standings = replace(standings, said=[*given["findings"], *standings.said])
    board = Leaderboard(standings)
    write_files(given, standings, inputs, file_title(inputs[0]) if inputs[0] else "")
    print_all(given, board.to_dict() if given["json"] else standing_tables(standings), board.findings)


def classification(paths: list[str], given: dict[str, Any]) -> None:
    """Rank classifiers: from a file for each, the columns of one table, or a long table.

    hitmiss rank classification a.csv b.csv 'net=seeds/*.csv'

    hitmiss rank classification scores.csv --truth label --models svm,nn,forest
    """
    from hitmiss.api.model_files import columns_of_classifiers, files_of_classifiers, split_up
    from hitmiss.api.tables import evaluate_tables

    named, splits = named_paths(paths), [name for name in (given["model_column"], given["run"]) if name]
    files = [path for _, path in named]
    inputs = [files[0] if len(files) == 1 else given["truth_file"], *files, given["truth_file"], given["classes"]]
    request, threshold = _request(given, inputs)
    columns = replace(
        table_request(**among(given, TableRequest)),
        tables=files,
        by=[*(request.by or ()), *splits],
        uses_threshold=given["threshold"] is not None,
        is_long=bool(splits),
    )
    options = TaskOptions(**among(given, TaskOptions))
    if given["models"] is not None:
        runs = columns_of_classifiers(given["models"], columns, options, given["beta"])
    elif given["model_column"]:
        runs = iter([("", evaluate_tables(columns, options, given["beta"]))])
    elif len(files) > 1 or splits:
        runs = files_of_classifiers(named, columns, options, given["beta"])
    else:
        raise InputError(
            "One table is one model. Name its models' columns with --models, or split it by --model-column."
        )
    runs = split_up(runs, given["model_column"], given["run"]) if splits else runs
    _show(given, runs, request if threshold is None else replace(request, threshold=threshold), inputs)


def detection(truth: str, paths: list[str], given: dict[str, Any]) -> None:
    """Rank object detectors.

    hitmiss rank detection truth.json checkpoints/*.json

    hitmiss rank detection data.yaml 'small=runs/small*' 'large=runs/large*'
    """
    from hitmiss.api.detectors import Asked
    from hitmiss.api.model_files import detectors

    named = named_paths(paths)
    inputs = [truth, *(path for _, path in named), *(given[name] for name in FILE_OPTIONS)]
    request, threshold = _request(given, inputs)
    options = reading_options(**among(given, ReadingOptions))
    rules = choose_protocol(given["protocol"] or "coco", options.geometry, given["iou"], given["max_detections"])
    asked = Asked(threshold, given["beta"], given["group"], given["metadata"])
    _show(given, detectors(truth, named, rules, options, asked), request, inputs)


CLASSIFICATION = Command(
    classification, [_MODELS], {**_LAYOUTS, **options_of(TableRequest), **_SHARED, **options_of(TaskOptions)}
)
DETECTION = Command(detection, [SIDES[0], _MODELS], {**options_of(ReadingOptions), **FIELDS, **_SHARED, **RULES})
