"""What a report takes beside its subject."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import cell_texts, quoted
from hitmiss.readers.files import PathLike

USUAL_MEGABYTES = 10


@dataclass(frozen=True)
class PageOptions:
    language: str = "en"
    title: str | None = None
    images: PathLike | None = None
    megabytes: float = USUAL_MEGABYTES
    cells_of: Callable[[Array], dict[str, list[str]]] | None = None  # in place of the table's other columns

    def __post_init__(self) -> None:
        if not (isinstance(self.megabytes, int | float) and 0 < self.megabytes < math.inf):
            raise InputError(f"{option('report_size')} is a number of megabytes above 0, not {quoted(self.megabytes)}.")


def cells_from(metadata: Any, row_count: int) -> Callable[[Array], dict[str, list[str]]]:
    """From a data frame or a dict of columns, whose rows pair with the evaluation's by position."""
    headings = getattr(metadata, "columns", None) if not hasattr(metadata, "keys") else metadata.keys()
    if headings is None:
        raise InputError("metadata is a data frame, or a dict with a value for each row under each heading.")
    columns = {str(heading): np.fromiter(metadata[heading], object) for heading in headings}
    for heading, values in columns.items():
        if len(values) != row_count:
            raise InputError(
                f"metadata: {quoted(heading)} has {len(values):,} values, but there are {row_count:,} rows."
            )
    return lambda rows: {heading: cell_texts(values[rows]) for heading, values in columns.items()}
