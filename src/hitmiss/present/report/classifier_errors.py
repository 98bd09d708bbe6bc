"""A classifier's mistakes, as a page lists them: with the rows' other columns, and their pictures."""

import os
import re
from functools import cached_property
from typing import Any

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.document import Text, message
from hitmiss.core.errors import InputError, option
from hitmiss.core.image_names import IMAGE_SUFFIXES, as_number, places_by_name
from hitmiss.core.wording import amount, printable
from hitmiss.core.words import Words
from hitmiss.present.pictures import load_picture
from hitmiss.present.report import listing
from hitmiss.present.report.listing import Choice, Facet, Listing, named_choices
from hitmiss.readers import files
from hitmiss.tasks.classifiers.evaluation import ClassifierEvaluation
from hitmiss.tasks.classifiers.mistake_list import FALSE_ALARM, MISS, CellsOf

_WORD = re.compile(r"[^\W\d]{2}|[^\x00-\x7f]")
_CODES = ("label", "kind", "change", "truth", "predicted", "other")
_MOST_COLUMNS, _LONGEST_CELL, _ROWS_SAMPLED = 12, 1000, 200
_SMALLEST_PICTURE, _LARGEST_PICTURE = 160, 640
_FOR_ROWS_BESIDE_PICTURES = 0.4


class ClassifierErrors:
    """Works out once what does not depend on the room. `cells_of` gives other columns for the rows as given."""

    def __init__(
        self,
        model: ClassifierEvaluation,
        baseline: ClassifierEvaluation | None,
        cells_of: CellsOf | None,
        folder: files.PathLike | None,
        words: Words,
    ) -> None:
        self.model, self.has_baseline, self.words = model, baseline is not None, words
        self.columns, self.names, self._cells, self.has_ids, key, self.tallies = model.mistake_list(baseline, cells_of)
        sample = self._cells(self.columns["row"][:_ROWS_SAMPLED])
        others = [heading for heading in sample if heading not in ("", key)]
        # Among many columns, those with text say most about a row.
        by_worth = sorted(others, key=lambda heading: not any(map(_WORD.search, sample[heading])))
        self.headings = [heading for heading in others if heading in by_worth[:_MOST_COLUMNS]]
        self.unshown = len(others) - len(self.headings)
        self.folder, self.pictures, self.picture_heading = folder, list[str](), ""
        if folder is not None and len(self.columns["row"]):
            self.pictures = files.files_in(os.fspath(folder), IMAGE_SUFFIXES, nested=True)
            self.picture_heading = self._naming_pictures(sample)

    @cached_property
    def _picture_names(self) -> list[str]:
        return [os.path.relpath(path, str(self.folder)) for path in self.pictures]

    def _picture_places(self, cells: list[str]) -> list[int]:
        return places_by_name(cells, self._picture_names, lambda tail: as_number(tail.casefold()))

    def _naming_pictures(self, sample: dict[str, list[str]]) -> str:
        """The column that names the most files. Bare numbers name one only as ids, and a row's place never does."""
        found = {}
        for heading, cells in sample.items():
            if self.has_ids if heading == "" else not all(cell.replace(".", "").isdigit() for cell in cells):
                is_file_name = all(cell.lower().endswith(IMAGE_SUFFIXES) for cell in cells if cell)
                found[heading] = len(set(self._picture_places(cells)) - {-1, -2}), is_file_name
        if not any(count for count, _ in found.values()):
            raise InputError(
                f"{option('images')}: no id or column names a picture in {files.shown_path(str(self.folder))}. "
                "Check the folder, or add a column with each row's file name."
            )
        return max(found, key=found.__getitem__)

    def _rows(self, places: Array) -> list[Any]:
        cells = self._cells(self.columns["row"][places])
        shown = [[_cut(cell) for cell in cells[heading]] for heading in ("", *self.headings)]
        codes = [self.columns[name][places].tolist() for name in _CODES]
        scores = listing.numbers(self.columns["score"][places], 6)
        return list(zip(self.columns["row"][places].tolist(), *codes, scores, zip(*shown, strict=True), strict=True))

    def _scenes(self, rows: Array, room: float) -> tuple[dict[int, Any], list[Text]]:
        found = zip(rows.tolist(), self._picture_places(self._cells(rows)[self.picture_heading]), strict=True)
        paths = {row: self.pictures[place] for row, place in found if place >= 0}
        longest = listing.picture_side(room, len(paths), _SMALLEST_PICTURE, _LARGEST_PICTURE)

        def scene(row: int) -> dict[str, Any]:
            picture = load_picture(paths[row], longest)
            return {"pictures": [] if picture is None else [[listing.embedded(picture), 0, 0, *picture.size]]}

        scenes, notes = listing.scenes_within(list(paths), scene, room), list[Text]()
        if len(scenes) < len(paths):
            notes.append(message("pictures_left_out", listed=amount(len(scenes)), count=len(paths)))
        if lacking := len(np.unique(rows)) - len(paths):
            notes.append(message("pictures_not_found", count=lacking))
        return scenes, notes

    def _facets(self, kept: Array) -> dict[str, Facet]:
        def by_class(name: str, title: str) -> Facet:
            return Facet(message(title), [every, *named_choices(self.names, self.columns[name][kept].tolist())])

        model, every = self.model, Choice(message("all"))
        facets = {"change": listing.change_facet()} if self.has_baseline else {}
        if model.has_class_rankings:
            facets["label"] = by_class("label", "truth" if model.has_one_class_per_row else "class")
        if not model.takes_threshold:
            return facets | {"predicted": by_class("predicted", "predicted")}
        kinds = [Choice(message("false_alarms"), [FALSE_ALARM]), Choice(message("missed"), [MISS])]
        return facets | {"kind": Facet(message("kind"), [every, *kinds])}

    def listed(self, room: float) -> Listing:
        columns, names = self.columns, [self.words(name) for name in self.names]
        room -= listing.size_of(names)
        order = listing.fair_order((columns["truth"] * len(names) + columns["predicted"]) * 3 + columns["change"])
        costs = sum(listing.name_costs(columns[name][order], names) for name in ("label", "predicted")) + np.zeros(
            len(order)
        )
        rows = listing.rows_within(order, self._rows, room * (_FOR_ROWS_BESIDE_PICTURES if self.pictures else 1), costs)
        kept, scenes = np.array(list(rows), np.int64), dict[int, Any]()
        total = len(order) if self.tallies is None else int(self.tallies["times"].sum())
        notes = listing.rows_left_out(len(rows), total)
        # Then it is not for want of room, and a larger file would not help.
        if len(rows) == len(order) < total:
            notes = [message("rows_on_dask", listed=amount(len(rows)), count=total)]
        if self.pictures:
            scenes, lacking = self._scenes(
                columns["row"][kept], room - listing.size_of(list(rows.values())) - costs[: len(rows)].sum()
            )
            notes += lacking
        notes += [message("columns_left_out", count=self.unshown)] * bool(self.unshown)
        has_scores = not np.isnan(columns["score"]).all()
        data = {
            "task": "classifier",
            "fields": ("image", *_CODES, "score", "cells"),
            "rows": [rows[place] for place in sorted(rows)],
            "classes": names,
            "scenes": scenes,
            "headings": list(map(printable, self.headings)),
            "has_scores": has_scores,
            "has_baseline": self.has_baseline,
        }
        key = "id" if self.has_ids else "row"
        keys = [
            key,
            "truth",
            *(("this_model", "baseline") if self.has_baseline else ["predicted"]),
            *["score"] * has_scores,
        ]
        return Listing(data, self._facets(kept), [*map(message, keys), *self.headings], self.tallies or columns, notes)


def _cut(cell: str) -> str:
    """Line breaks and tabs are spaces on a page."""
    return printable(" ".join(cell[:_LONGEST_CELL].split())) + "…" * (len(cell) > _LONGEST_CELL)
