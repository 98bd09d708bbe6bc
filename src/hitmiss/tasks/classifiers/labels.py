"""Settles which class each label means."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Column, Mask, Rows, as_column
from hitmiss.core.errors import InputError, option
from hitmiss.core.findings import Finding, doubt, note
from hitmiss.core.keys import Key, Keyed, canonical, check_keys, is_numeral, merged, natural_order, spelling
from hitmiss.core.wording import counted, folded, listing, quoted

# More distinct labels than this, nearly one for each row, is a column of ids.
_MOST_SINGLE_ROW_CLASSES = 10_000
_MOST_CLASSES = 500_000
_BOOLEAN_WORDS = {"true": True, "false": False}
_MARKS = (-1, -9, -99, -100, -999, -9999, 99, 255, 999, 9999, 65535)
_NO_ANSWER = re.compile(
    r"\W*(unknown|unk|unlabell?ed|unsure|uncertain|undecided|abstain(ed)?|ignored?|skip(ped)?|missing|none|error|pad"
    r"|refused|invalid|tbd|n\.?a|모름|미상)\W*|[-?.]+",
    re.IGNORECASE,
)


class Labels(NamedTuple):
    column: Column
    keyed: Keyed

    @property
    def values(self) -> list[Key]:
        return self.keyed.values

    def counts(self) -> list[int]:
        return list(np.bincount(self.keyed.codes, minlength=len(self.values)).tolist())

    def where(self, value: Key) -> str:
        return self.column.where(self.keyed.first_row(self.values.index(value)))


def _check_class_count(column: Column, count: int) -> None:
    if count > _MOST_CLASSES:
        raise InputError(
            f"{column.name} has {count:,} different values, so it looks like ids: hitmiss takes at most "
            f"{_MOST_CLASSES:,} classes. Choose the column of labels."
        )


def read_labels(column: Column) -> Labels:
    labels = Labels(column, check_keys(column))
    fractions = [value for value in labels.values if isinstance(value, float)]
    if fractions and (len(labels.values) > 2 or all(0 < fraction < 1 for fraction in fractions)):
        raise InputError(
            f"{labels.where(fractions[0])}: {fractions[0]} looks like a score, not a label. "
            f"Labels are whole numbers, booleans or text; scores go in {option('score')}."
        )
    _check_class_count(column, len(labels.values))
    words = [_BOOLEAN_WORDS.get(value.lower()) if isinstance(value, str) else None for value in labels.values]
    if None not in words:
        return Labels(column, merged(Keyed(labels.keyed.codes, [bool(word) for word in words])))
    return labels


def _by_place(classes: Mapping[object, object]) -> list[Key]:
    """From `id2label`, or the other way round, as in `class_to_idx`."""
    readings = []
    for places, names in ((classes.keys(), classes.values()), (classes.values(), classes.keys())):
        by_place = dict(zip(map(canonical, places), map(canonical, names), strict=True))
        if by_place.keys() == set(range(len(classes))):
            readings.append([by_place[place] for place in range(len(classes))])
    if readings and readings[0] == readings[-1]:
        return readings[0]
    if readings:
        raise InputError(
            "classes: the dict's keys and its values could each be the places of the columns. "
            'Give a list of names that are not numbers, such as "class 10", in the order of the columns.'
        )
    raise InputError(
        f"classes: a dict must number the classes from 0 without a gap, but its keys are {listing(classes)}. "
        "Or give a list of the labels, in the order of the columns."
    )


def read_class_names(classes: ArrayLike) -> list[Key]:
    column = as_column(_by_place(classes) if isinstance(classes, Mapping) else classes, "classes")
    keyed = check_keys(column, "name")
    _check_class_count(column, len(keyed.values))
    names = [keyed.values[code] for code in keyed.codes.tolist()]
    if len(names) > len(keyed.values):
        repeated = keyed.values[int(np.bincount(keyed.codes).argmax())]
        raise InputError(f"{column.name}: {quoted(repeated)} is named twice. Give each class its own name.")
    return names


def _booleans_as_words(sides: list[Labels], declared: Sequence[Key]) -> list[Labels]:
    """A side with only true and false was read as booleans, but beside "unknown" those are words like any other."""
    texts = [value for value in (*(one for side in sides for one in side.values), *declared) if isinstance(value, str)]
    if not (words := {_BOOLEAN_WORDS[text.lower()]: text for text in texts if text.lower() in _BOOLEAN_WORDS}):
        return sides
    return [
        Labels(
            column, Keyed(codes, [words.get(bool(one), str(one)) for one in values] if _all_boolean(values) else values)
        )
        for column, (codes, values) in sides
    ]


def with_one_spelling(sides: list[Labels], declared: Sequence[Key] = ()) -> tuple[list[Labels], list[Finding]]:
    """Reads labels that differ only in case or spacing as one class, unless they are declared as two."""
    if not declared and not any(str in map(type, side.values) for side in sides):
        return sides, []
    sides = _booleans_as_words(sides, declared)
    spellings: dict[str, dict[str, None]] = {}
    for value in (*declared, *(value for side in sides for value in side.values)):
        if isinstance(value, str):
            spellings.setdefault(folded(value), {})[value] = None
    joined: dict[Key, Key] = {}
    findings = []
    alike = [list(group) for group in spellings.values() if len(group) > 1 and not set(group) <= set(declared)]
    # "a" and "A" really are two classes when the task is to read letters.
    letters = [group for group in alike if not declared and all(len(name) == 1 for name in group)]
    if len(spellings) <= 2:
        letters = []
    if letters:
        message = f"{_pairs(letters)} differ only in case, and count as separate classes."
        findings.append(
            doubt("similar-labels", message, "apart", names=listing(name for group in letters for name in group))
        )
    if words := [group for group in alike if group not in letters]:
        uses = Counter[Key](dict.fromkeys(declared, sum(len(side.keyed.codes) for side in sides)))
        for side in sides:
            uses.update(dict(zip(side.values, side.counts(), strict=False)))
        usual = [max(group, key=uses.__getitem__) for group in words]
        joined = {name: one for group, one in zip(words, usual, strict=True) for name in group if name not in declared}
        message = (
            f"{_pairs(words)} differ only in case or spacing, and count as one class. "
            f"To keep them apart, name every class in {option('classes')}."
        )
        findings.append(doubt("similar-labels", message, names=listing(name for group in words for name in group)))
        sides = [
            Labels(column, merged(Keyed(codes, [joined.get(value, value) for value in values])))
            for column, (codes, values) in sides
        ]
    return sides, findings


def _pairs(groups: list[list[str]]) -> str:
    shown = "; ".join(" and ".join(map(quoted, group)) for group in groups[:3])
    return f"The labels {shown}" + (f" (and {len(groups) - 3} more such)" if len(groups) > 3 else "")


def distinct_labels(sides: Sequence[Labels]) -> list[Key]:
    values = list(dict.fromkeys(value for side in sides for value in side.values))
    return [values[position] for position in natural_order(values)]


def two_classes(sides: list[Labels], positive: object) -> tuple[tuple[str, str], list[Mask]]:
    """The names of the negative and the positive class, and which rows of each side are positive."""
    # Predictions such as `scores > 0.3` say "positive" whatever the truth calls that.
    says_yes_or_no = len(sides) > 1 and _all_boolean(sides[1].values) and not set(sides[0].values) <= {0, 1}
    named = sides[:1] if says_yes_or_no else sides
    values = distinct_labels(named)
    if len(values) > 2:
        listed = "; ".join(f"{side.column.name} has {listing(distinct_labels([side]))}" for side in named)
        side = next((side for side in named if len(side.values) > 2), named[-1])
        known = () if side is sides[0] else sides[0].values
        # Of equally rare labels the last is blamed, since footers come last.
        rarest = min(
            zip(side.values[::-1], side.counts()[::-1], strict=True), key=lambda pair: (pair[0] in known, pair[1])
        )[0]
        if side is not sides[0] and set(side.values).isdisjoint(known):
            raise InputError(f"The truth and the predictions have no label in common: {listed}. Write both alike.")
        raise InputError(
            f"A binary evaluation takes two labels, but {listed}. {quoted(rarest)} is at {side.where(rarest)}. Mend "
            f"the labels, give {option('ignore_label' if side is sides[0] else 'abstain', rarest)}, or evaluate them "
            "as multiclass, with a column of scores for each class."
        )
    yes = _positive_label(values, positive, sides[0].column.name)
    usual_no = {"1": "0", "0": "1", "True": "False", "False": "True"}.get(str(yes), f"not {yes}")
    no = next((str(value) for value in values if value != yes), usual_no)
    masks = [_rows_with(side, yes) for side in named] + [_rows_with(side, True) for side in sides[len(named) :]]
    return (no, str(yes)), masks


def _all_boolean(values: Sequence[Key]) -> bool:
    return all(isinstance(value, bool) for value in values)


def _positive_label(values: list[Key], positive: object, name: str) -> Key:
    if positive is None:
        if set(values) <= {0, 1} or set(values) <= {-1, 1}:
            return True if _all_boolean(values) else 1
        raise InputError(
            f"{name} has the labels {listing(values)}. "
            f"Say which is the positive one, for example {option('positive', values[-1])}."
        )
    wanted = canonical(positive)
    for value in values:
        if value == wanted or folded(str(value)) == folded(str(wanted)):
            return value
    if len(values) == 2:
        raise InputError(
            f"The positive label {quoted(wanted)} is not in {name}, whose labels are {listing(values)}. "
            f"Give one of those as {option('positive')}."
        )
    return wanted


def _rows_with(side: Labels, value: Key) -> Mask:
    codes = side.keyed.codes
    if value not in side.values:
        return np.zeros(len(codes), bool)
    mask: Mask = codes == side.values.index(value)
    return mask


def placeholders(values: Sequence[Key]) -> list[Key]:
    """The labels that seem to stand for none: a word such as `unknown`, or a number far from the others."""
    numbers = [value for value in values if isinstance(value, int) and value not in _MARKS]
    marks = [value for value in values if value in _MARKS and len(numbers) > 1 and min(numbers) >= 0]
    far = [value for value in marks if not 0 <= int(value) <= 2 * max(numbers) + 1]
    return far + [value for value in values if isinstance(value, str) and _NO_ANSWER.fullmatch(value)]


def _placeholder_hint(sides: Sequence[Labels]) -> str:
    if not (found := [value for side in sides for value in placeholders(side.values)]):
        return ""
    mark = found[0]
    return (
        f" If {quoted(mark)} is no class, give {option('ignore_label', mark)} or, for a prediction, "
        f"{option('abstain', mark)}."
    )


def classes_of_labels(sides: list[Labels]) -> tuple[list[Key], list[Finding]]:
    """The classes, where nothing but the labels tells of them."""
    for side in sides:
        if len(side.values) > max(_MOST_SINGLE_ROW_CLASSES, 0.9 * len(side.keyed.codes)):
            raise InputError(
                f"{side.column.name} has {len(side.values):,} different values in "
                f"{counted(len(side.keyed.codes), 'row')}, so it looks like ids. Choose the column of labels."
            )
    truth, predicted = sides
    findings = []
    if set(truth.values).isdisjoint(predicted.values):
        listed = ", and ".join(f"{side.column.name} has {listing(distinct_labels([side]))}" for side in sides)
        if isinstance(truth.values[0], str) != isinstance(predicted.values[0], str):
            raise InputError(f"{listed}. Give the name of each number, in order, in {option('classes')}.")
        if len(truth.values) > 1:
            findings.append(
                doubt(
                    "labels-disjoint",
                    f"No predicted label occurs in the truth: {listed}.",
                    truth=listing(distinct_labels(sides[:1])),
                    predicted=listing(distinct_labels(sides[1:])),
                )
            )
    return distinct_labels(sides), findings


def with_other_answers(classes: list[Key], predicted: Labels, wanted: Sequence[Key]) -> list[Key]:
    """Where only some classes are averaged, any text may be an answer, and a `wanted` class may be absent."""
    known = set(map(spelling, classes))
    if wanted and known.isdisjoint(map(spelling, wanted)):
        return classes
    answers = [value for value in predicted.values if isinstance(value, str)]
    return [*classes, *(name for name in dict.fromkeys([*answers, *wanted]) if spelling(name) not in known)]


def classes_of_columns(sides: list[Labels], scores: Column, count: int) -> tuple[list[Key], list[Finding]]:
    """The class of each column of scores, where the caller named none."""
    values = distinct_labels(sides)
    headings = [canonical(heading) for heading in scores.headings]
    by_heading = classes_in_headings(headings, values) if headings else None
    if by_heading is not None:
        return by_heading, []
    if all(isinstance(value, int) and 0 <= value < count for value in values):
        return list(range(count)), []
    names_some = {folded(str(heading)) for heading in headings if isinstance(heading, str)}
    if len(values) != count or any(folded(str(value)) in names_some for value in values):
        columns = f"{counted(count, 'column')} of scores" + (f" ({listing(headings)})" if headings else "")
        raise InputError(
            f"There are {columns}, but the labels are {listing(values)}. "
            f"Name the class of each column, in order, in {option('classes')}.{_placeholder_hint(sides)}"
        )
    message = (
        f"The columns of scores were taken to be the classes in sorted order: {listing(values)}. "
        f"If they are not, give their order in {option('classes')}."
    )
    return values, [note("class-order-assumed", message, names=listing(values))]


def classes_in_headings(headings: Sequence[Key], labels: Sequence[Key]) -> list[Key] | None:
    """The classes that headings such as `cat, dog` or `p_cat, p_dog` name, if they include every label."""
    texts = [str(heading) for heading in headings]
    prefix, suffix = _shared_ends(texts)
    by_spelling = {folded(str(label)): label for label in labels} | {str(label): label for label in labels}
    # The shortest cut comes first, since the labels may share their first or last letters too.
    for start in range(min(prefix, 40) + 1):
        for end in range(min(suffix, 40) + 1):
            parts = [text[start : len(text) - end] for text in texts]
            names = [by_spelling.get(part, by_spelling.get(folded(part), canonical(part))) for part in parts]
            if set(labels) <= set(names) and len(set(names)) == len(names):
                return names
    return None


def has_headings(column: Column) -> bool:
    return column.headings != tuple(map(str, range(len(column.headings))))


def column_order(column: Column, classes: Sequence[Key]) -> list[int] | None:
    """Where each class's column is, if the headings name the classes."""
    if len(column.headings) != len(classes) or not has_headings(column):
        return None
    # The names may come from headings too, and carry a prefix of their own: y_cat beside p_cat.
    for wanted in (list(classes), _without_shared_ends(classes)):
        if (named := classes_in_headings(column.headings, wanted)) is not None:
            places = {name: place for place, name in enumerate(named)}
            return [places[name] for name in wanted]
    _refuse_misplaced(column, classes)
    return None


def _refuse_misplaced(column: Column, classes: Sequence[Key]) -> None:
    """Columns that are not all named after classes count by position, unless a heading shows that to be wrong."""
    spellings = ([folded(str(name)) for name in names] for names in (classes, _without_shared_ends(classes)))
    places = {name: place for names in spellings for place, name in enumerate(names) if len(name) > 1}
    for headings in (column.headings, _without_shared_ends(column.headings)):
        for place, heading in enumerate(map(str, headings)):
            if not is_numeral(heading) and places.get(folded(heading), place) != place:
                raise InputError(
                    f"{column.name}: only some of the headings ({listing(column.headings)}) name the classes "
                    f"({listing(classes)}), and {quoted(column.headings[place])} is out of place. Name them alike."
                )


def columns_in_order(matrix: Array, order: list[int] | None) -> Array:
    return matrix if order is None or order == sorted(order) else np.ascontiguousarray(matrix[:, order])


def _shared_ends(texts: Sequence[str]) -> tuple[int, int]:
    return len(commonprefix(texts)), len(commonprefix([text[::-1] for text in texts]))


def _without_shared_ends(names: Sequence[Key]) -> list[Key]:
    texts = [str(name) for name in names]
    start, end = _shared_ends(texts)
    return [text[start : len(text) - end] for text in texts]


def class_indices(side: Labels, classes: list[Key]) -> Rows:
    """Each row's place in `classes`. A side may hold the names, or the places themselves."""
    places = {name: place for place, name in enumerate(classes)}
    unknown = [value for value in side.values if value not in places]
    if not unknown:
        return side.keyed.recoded([places[value] for value in side.values])
    if any(isinstance(name, str) for name in classes) and all(isinstance(value, int) for value in side.values):
        unknown = [value for value in side.values if not 0 <= int(value) < len(classes)]
        if not unknown:
            return side.keyed.recoded([int(value) for value in side.values])
    raise InputError(
        f"{side.where(unknown[0])}: {quoted(unknown[0])} is not one of the {len(classes)} classes "
        f"({listing(classes)}), nor the place of one counted from 0. Mend the label, or {option('classes')}."
        + _placeholder_hint([side])
    )
