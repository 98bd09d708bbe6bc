"""`hitmiss classification`"""

from dataclasses import replace
from typing import Any

from hitmiss.cli.declare import Argument, Command, among
from hitmiss.cli.options import BETA, PICTURES, SCHEDULER, STUDY, THREADS
from hitmiss.cli.output import checked_request, show
from hitmiss.core.errors import InputError, option
from hitmiss.core.options import options_of, unusable_on_dask
from hitmiss.readers.table_options import TableRequest, TaskOptions, table_request
from hitmiss.streaming.cluster.connection import connected
from hitmiss.studies.analysis import analyse

_TABLES = (
    "CSV, TSV, Excel, Parquet, Feather, JSON Lines or NumPy files; - for standard input. Several are read as one table."
)


def classification(tables: list[str], given: dict[str, Any]) -> None:
    """Evaluate a binary, multiclass or multilabel classifier.

    Columns with obvious names, such as y_true and score, need no option.

    hitmiss classification scores.csv --threshold 'recall>=0.95' --assurance 0.95

    hitmiss classification scores.csv --truth label --score new --baseline old
    """
    from hitmiss.api.tables import evaluate_tables
    from hitmiss.readers.tables.formats import expand

    inputs = [*expand(tables), given["truth_file"], given["classes"]]
    request, threshold = checked_request(given, inputs)
    columns = table_request(**among(given, TableRequest))
    columns = replace(columns, tables=tables, by=request.by or (), uses_threshold=given["threshold"] is not None)
    options = TaskOptions(threshold=threshold, **among(given, TaskOptions))
    on_dask = given["scheduler"] is not None
    if on_dask and (unusable := unusable_on_dask(columns, options, request)):
        raise InputError(f"{option(unusable[0])} needs all rows in one process, and so does not go with --scheduler.")
    with connected(given["scheduler"]):
        if on_dask:
            from hitmiss.api.spread_tables import evaluate_spread_tables

            evaluation = evaluate_spread_tables(columns, options, given["beta"])
        else:
            evaluation = evaluate_tables(columns, options, given["beta"])
        show(given, analyse(evaluation.with_findings(given["findings"]), request), inputs, given["images"])


CLASSIFICATION = Command(
    classification,
    [Argument("TABLE...", _TABLES, is_repeatable=True)],
    {
        **options_of(TableRequest),
        "scheduler": SCHEDULER,
        "threads": THREADS,
        "beta": BETA,
        **options_of(TaskOptions),
        **STUDY,
        "images": PICTURES,
    },
)
