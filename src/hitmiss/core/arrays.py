"""Turns whatever array the caller has into a checked NumPy array."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hitmiss.core.errors import InputError
from hitmiss.core.wording import counted, quoted

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = NDArray[np.int32]
Longs: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
# A list, or an array of NumPy, pandas, Polars or PyTorch.
ArrayLike: TypeAlias = Any
# A number, or an array with one for each threshold, class or resample.
Value: TypeAlias = Any

_EXACT_IN_FLOAT64 = 2**53


class Column(NamedTuple):
    """Values, and what to call them and their rows in a message."""

    values: ArrayLike
    name: str
    locate: Callable[[int], str] | None = None
    headings: tuple[str, ...] = ()
    places: Array | None = None  # of the rows among those that were given, if some were taken

    def where(self, row: int, column: int | None = None) -> str:
        name, row = self.name, row if self.places is None else int(self.places[row])
        if column is not None:
            name = f"column {quoted(self.headings[column])}" if self.headings else f"{name}, column {column}"
        return f"{self.locate(row)}, {name}" if self.locate else f"{name}, row {row} (counting from 0)"


def as_column(values: ArrayLike, name: str) -> Column:
    if isinstance(values, Column):
        return values
    return Column(values, name, headings=tuple(map(str, getattr(values, "columns", ()))))


def as_mapping(values: ArrayLike) -> Mapping[Any, Any] | None:
    """A mapping, or a pandas series whose index is more than the places of its values."""
    if isinstance(values, Mapping):
        return values
    is_series = hasattr(values, "iloc") and values.ndim == 1
    return values.to_dict() if is_series and list(values.index) != list(range(len(values))) else None


def is_dask(values: ArrayLike) -> bool:
    return hasattr(values, "__dask_graph__")


def is_dask_frame(values: ArrayLike) -> bool:
    """Or a series."""
    return is_dask(values) and hasattr(values, "divisions")


def to_numpy(values: ArrayLike, name: str) -> Array:
    """May share memory with `values`, so never write to it."""
    if type(values) is np.ndarray:
        return values
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        numpy_lacks_type = str(tensor.dtype).startswith(("torch.bfloat", "torch.float8"))
        return np.asarray((tensor.float() if numpy_lacks_type else tensor).numpy())
    if is_dask_frame(values):
        raise InputError(f"{name} is on Dask, but the truth is not. Give both so, or call compute() on it first.")
    if hasattr(values, "toarray"):
        return np.asarray(values.toarray())
    if hasattr(values, "filled") and np.any(values.mask):
        return np.array(values.tolist(), object)
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [to_numpy(tensor, name) for tensor in values]
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name}: the rows are not all of one length.") from error
    # NumPy would turn a NaN among texts into the text "nan".
    return np.asarray(values, object) if array.dtype.kind in "US" and isinstance(values, list | tuple) else array


def shaped(column: Column, dimensions: int) -> Array:
    array = to_numpy(column.values, column.name)
    if dimensions == 1 and array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != dimensions:
        wanted = "one value per row" if dimensions == 1 else "a row per example and a column per class"
        found = f"shape {array.shape}" if array.ndim else f"a single {type(column.values).__name__}"
        raise InputError(f"{column.name}: expected {wanted}, but got {found}.")
    return array


def first_cell(column: Column, faulty: Mask) -> str:
    return column.where(*(int(index) for index in np.unravel_index(faulty.argmax(), faulty.shape)))


def numeric(column: Column, array: Array) -> Array:
    """`array` as numbers, with NaN for a missing value."""
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind not in "OUST":
        raise InputError(f"{column.name}: expected real numbers, but got {array.dtype}.")
    numbers = np.empty(array.shape)
    for cell, value in np.ndenumerate(array.astype(object)):
        try:
            numbers[cell] = np.nan if is_missing(value) else float(value)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{column.where(*cell)}: {quoted(value)} is not a number.") from None
    return numbers


def is_missing(value: object) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType") or value != value


class Scores(NamedTuple):
    """Scores in a type that native code ranks, and the type in which they meet a threshold."""

    values: Array
    score_type: str


def type_name(values: ArrayLike, array: Array) -> str:
    if hasattr(values, "detach") and str(values.dtype) == "torch.bfloat16":
        return "bfloat16"
    return {"e": "float16", "f": "float32"}.get(array.dtype.char, "float64")


def common_type(names: Iterable[str]) -> str:
    """The `score_type` of scores that came in parts of these types."""
    types = set(names)
    return types.pop() if len(types) == 1 else "float32" if types and "float64" not in types else "float64"


def check_scores(column: Column, dimensions: int = 1) -> Scores:
    if isinstance(column.values, Scores):
        values, score_type = column.values
        return Scores(check_scores(column._replace(values=values), dimensions).values, score_type)
    array = numeric(column, shaped(column, dimensions))
    # A NaN anywhere makes the minimum NaN, which is found without a temporary array.
    if array.dtype.kind == "f" and array.size and np.isnan(array.min()):
        missing = np.isnan(array)
        raise InputError(
            f"{first_cell(column, missing)}: the score is missing or NaN "
            f"({counted(int(missing.sum()), 'such score')} in all). Fill in or remove those rows."
        )
    ranked = np.require(array, _ranking_type(column, array), ["C", "A"])
    return Scores(ranked, type_name(column.values, array))


def _ranking_type(column: Column, array: Array) -> type[np.generic]:
    if array.dtype.kind == "f" and array.itemsize <= 8:
        return np.float64 if array.itemsize == 8 else np.float32
    if array.itemsize < 8 or not array.size:
        return np.float64
    if array.dtype.kind == "f":
        if np.array_equal(array, array.astype(np.float64)):
            return np.float64
    elif (largest := max(-int(array.min()), int(array.max()))) < 2**63:
        return np.float64 if largest <= _EXACT_IN_FLOAT64 else np.int64
    raise InputError(f"{column.name}: these {array.dtype} scores cannot be ranked exactly. Convert them to float64.")


def check_weights(column: Column, may_all_be_zero: bool = False) -> Floats:
    weights = np.array(numeric(column, shaped(column, 1)), np.float64)
    if weights.size and not (weights.min() >= 0 and weights.max() < np.inf):
        faulty = ~((weights >= 0) & (weights < np.inf))
        raise InputError(
            f"{first_cell(column, faulty)}: the weight is {weights[faulty][0]}. "
            "Every row needs a finite weight of 0 or more."
        )
    if weights.size and not (may_all_be_zero or weights.any()):
        raise InputError(f"{column.name}: every weight is 0, so there is nothing to evaluate.")
    return weights


def check_lengths(lengths: dict[str, int]) -> None:
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {counted(length, 'row')}" for name, length in lengths.items())
        raise InputError(f"The lengths differ: {listed}. Each needs one entry for every row.")
    if not any(lengths.values()):
        raise InputError(f"{next(iter(lengths))}: there are no rows to evaluate.")


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def ratio(numerator: Value, denominator: Value) -> Value:
    """NaN where the denominator is 0."""
    if not (isinstance(numerator, np.ndarray) or isinstance(denominator, np.ndarray)):
        return float(numerator / denominator) if denominator else math.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator == 0, np.nan, np.true_divide(numerator, denominator))


def concatenated(parts: Sequence[Array]) -> Array:
    """Labels or ids. NumPy would round large whole numbers of two types to floats, and turn numbers into text."""
    kinds = {part.dtype.kind for part in parts}
    is_exact = len(kinds) == 1 or (kinds <= set("biu") and np.result_type(*{part.dtype for part in parts}).kind != "f")
    return np.concatenate(parts, dtype=None if is_exact else object)
