"""Splits an evaluation by a column of its rows, or a field of its images."""

import re
from collections.abc import Sequence

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Column, Rows, check_lengths, shaped
from hitmiss.core.errors import InputError
from hitmiss.core.findings import Finding, note
from hitmiss.core.keys import Key, Keyed, key_array, merged, natural_order
from hitmiss.core.wording import folded, quoted, said
from hitmiss.tasks.evaluation import Evaluation, SliceValues

MOST_SLICES = 200
# A column with more distinct numbers than this is cut into quarters.
_MOST_NUMBERS = 24
_QUARTILES = np.array([0.25, 0.5, 0.75])
_MISSING = said("(missing)", "missing-value")
_MONTH, _DAY = "0[1-9]|1[0-2]", r"0[1-9]|[12]\d|3[01]"
_DATE = re.compile(
    rf"((?:19|20)\d\d)(?:[-/.] ?({_MONTH}|[1-9])[-/.] ?({_DAY}|[1-9])(?:\.?(?:[T ].*)?)|({_MONTH})({_DAY}))"
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?: .*)?")
_CODE_WORDS = frozenset("id code zip zipcode postcode site store branch region month week".split())


def _distinct_texts(numbers: set[float]) -> dict[float, str]:
    """With all whole digits, and enough others to tell the numbers apart."""
    whole = max((len(f"{abs(number):.0f}") for number in numbers), default=0)
    for digits in range(min(max(6, whole), 17), 18):
        texts = {number: f"{number:.{digits}g}" for number in numbers}
        if len(set(texts.values())) == len(texts):
            break
    return texts


def _in_quarters(keyed: Keyed, counts: Array | None) -> Keyed:
    """Numbers, however they were typed, as ranges; any other column as it is."""
    try:
        numbers = np.array([float(str(value).replace(",", ".") or "nan") for value in keyed.values])
    except ValueError:
        return keyed
    rows = numbers[keyed.codes]
    order = np.argsort(numbers)[: np.count_nonzero(numbers == numbers)]
    reached = np.bincount(keyed.codes, counts, len(numbers))[order].cumsum()
    edges = np.unique(numbers[order][np.searchsorted(reached, np.ceil((reached[-1] - 1) * _QUARTILES), "right")])
    places = np.where(np.isnan(rows), -1, np.searchsorted(edges, rows, "right"))
    quarters = (rows[places == place] for place in range(len(edges) + 1))
    ends = [(float(quarter.min()), float(quarter.max())) if len(quarter) else () for quarter in quarters]
    texts = _distinct_texts({end for pair in ends for end in pair})
    return Keyed(places + 1, ["", *(" to ".join(texts[end] for end in pair) for pair in ends)])


def _one_spelling(names: list[str]) -> list[str]:
    """`North` and `north` are one slice. In short codes, or where cases come in every mix, as in `AaBb`, they count."""
    spellings: dict[str, dict[str, None]] = {}
    for name in names:
        spellings.setdefault(folded(name), {})[name] = None
    if any(len(group) > (1 if len(key) < 3 else 3) for key, group in spellings.items()):
        return names
    return [next(iter(spellings[folded(name)])) for name in names]


def _day(value: Key) -> str | None:
    """Of a date that starts with its year: 2024-01-31, with or without a time, or 20240131."""
    found = _DATE.fullmatch(str(value).strip())
    return found and f"{found[1]}-{int(found[2] or found[4]):02}-{int(found[3] or found[5]):02}"


def _days(values: Sequence[Key]) -> list[str] | None:
    """As 2024-01-31, if all are dates. With the year last, some date must show which number is the day."""
    given = [str(value).strip() for value in values if value != ""]
    if given and all(late := list(map(_YEAR_LAST.fullmatch, given))):
        first, second = (max(int(found[place]) for found in late if found) for place in (1, 2))
        if (first > 12) == (second > 12):
            return None
        pattern = r"\3-\2-\1" if first > 12 else r"\3-\1-\2"
        values = [_YEAR_LAST.sub(pattern, str(value).strip()) for value in values]
    days = [value and _day(value) for value in values]
    return list(map(str, days)) if given and None not in days and 0 not in days else None


def _by_month(keyed: Keyed, days: list[str]) -> Keyed:
    """By day if they all lie within one month's time, and by year if there are too many months."""
    ends = [
        np.datetime64(end(filter(None, days))[:7]) + np.timedelta64(int(end(filter(None, days))[8:]), "D")
        for end in (min, max)
    ]
    length = 10 if ends[1] - ends[0] < np.timedelta64(31, "D") else 7
    length = 4 if len({day[:length] for day in days}) > MOST_SLICES else length
    return merged(Keyed(keyed.codes, [day[:length] for day in days]))


def _are_codes(keyed: Keyed, name: str) -> bool:
    """Whole numbers that name something, as 202401 does a month, and whose quarters would mean nothing."""
    texts = [str(value) for value in keyed.values if value != ""]
    if len(texts) > MOST_SLICES or not all(text.isdecimal() for text in texts):
        return False
    low, high = min(map(int, texts)), max(map(int, texts))
    is_named = not _CODE_WORDS.isdisjoint(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    is_padded = any(len(text) > 1 and text.startswith("0") for text in texts)
    return is_named or is_padded or (low >= 10_000 and high - low < low / 20)


def _named_values(column: Column, size: int, counts: Array | None) -> tuple[Keyed, dict[Key, Finding]]:
    """The slices' names in their order, and what to say of some of them."""
    keyed = column.values if isinstance(column.values, Keyed) else key_array(shaped(column, 1))
    check_lengths({"the result": size, column.name: len(keyed.codes)})
    if days := _days(keyed.values):
        keyed = _by_month(keyed, days)
    order = natural_order([value if value != "" else 0 for value in keyed.values])
    is_measured = len(keyed.values) > _MOST_NUMBERS and not (days or _are_codes(keyed, column.name))
    if is_measured and (quarters := _in_quarters(keyed, counts)) is not keyed:
        keyed, order = quarters, list(range(len(quarters.values)))
    given = [str(value).strip() or _MISSING for value in keyed.values]
    names = _one_spelling(given)
    ordered = sorted(dict.fromkeys(names[place] for place in order), key=lambda name: name == _MISSING)
    _check_count(len(ordered), column.name)
    remarks: dict[Key, Finding] = {
        name: note(
            "similar-labels",
            f"In {column.name}, {quoted(other)} differs from {quoted(name)} only in case or spacing, and is in its "
            "slice.",
            "slices",
            other=quoted(other),
            name=quoted(name),
        )
        for other, name in zip(given, names, strict=True)
        if other != name
    }
    return Keyed(keyed.recoded([ordered.index(name) for name in names]), list(ordered)), remarks


def _check_count(count: int, name: str) -> None:
    if count > MOST_SLICES:
        raise InputError(
            f"{name} has {count:,} different values, and at most {MOST_SLICES} slices are made. Choose a coarser one."
        )


def _values(evaluation: Evaluation, by: ArrayLike) -> SliceValues:
    """Several are crossed: headings with commas between, or a tuple of what `by` may be."""
    if isinstance(by, tuple) and by and not any(map(np.isscalar, by)) and not any(one is None for one in by):
        return evaluation.slice_values(by)
    try:
        return evaluation.slice_values([by])
    except InputError:
        if not (isinstance(by, str) and "," in by):
            raise
    return evaluation.slice_values([name.strip() for name in by.split(",")])


def _slice_name(parts: tuple[Key, ...]) -> str:
    name = ", ".join(map(str, parts))
    return said(name, "joined", parts=list(parts)) if _MISSING in parts else name


def slice_units(evaluation: Evaluation, by: ArrayLike) -> dict[str, tuple[Rows, list[Finding]]]:
    """In the order of the values, with units that have none last."""
    columns, size, counts, units_of = _values(evaluation, by)
    codes, names, findings = np.zeros(size, np.int64), list[tuple[Key, ...]]([()]), dict[Key, Finding]()
    for column in columns:
        keyed, remarks = _named_values(column, size, counts)
        used, codes = np.unique(codes * len(keyed.values) + keyed.codes, return_inverse=True)
        _check_count(len(used), " by ".join(one.name for one in columns))
        names = [(*names[code // len(keyed.values)], keyed.values[code % len(keyed.values)]) for code in used.tolist()]
        findings |= remarks
    units = units_of(codes.astype(np.int32), len(names))
    return {
        _slice_name(parts): (units[place], [findings[one] for one in parts if one in findings])
        for place, parts in enumerate(names)
    }


def slices_of(evaluation: Evaluation, by: ArrayLike) -> dict[str, Evaluation]:
    return {
        name: evaluation.part(units).with_findings(found)
        for name, (units, found) in slice_units(evaluation, by).items()
    }
