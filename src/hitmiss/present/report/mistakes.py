"""What the report says about a model's errors: the matrix, the lists and the gallery."""

import base64
from functools import cached_property
from typing import Any

import numpy as np

from hitmiss.analysis.detector_errors import DetectionErrors
from hitmiss.analysis.study import Study
from hitmiss.core.confusion import ratio
from hitmiss.core.matrix import most_confused
from hitmiss.core.wording import amount, printable
from hitmiss.present.pictures import scene, with_pictures
from hitmiss.present.report.cells import MOST_CLASS_ROWS, Cell, Table, number_cell, short_threshold, text_cell
from hitmiss.present.report.words import Words
from hitmiss.readers.files import PathLike

_MOST_IN_MATRIX, _GALLERY, _PICTURE_SIDE = 21, 12, 640


class Mistakes:
    def __init__(self, study: Study, words: Words, images: PathLike | None) -> None:
        self.study, self.result, self.words, self._images = study, study.result, words, images

    @cached_property
    def found(self) -> Any:
        return self.study.errors if self.result.task == "detection" or self.result._metrics["accuracy"] >= 0 else None

    @property
    def matrix(self) -> dict[str, Any] | None:
        is_detector = isinstance(self.found, DetectionErrors)
        if len(self.result._names) > MOST_CLASS_ROWS or (
            self.result.task == "binary" and self.result.threshold is not None
        ):
            return None
        if (matrix := self.found._decisions.matrix if is_detector else self.result.confusion) is None:
            return None
        kept = most_confused(matrix, _MOST_IN_MATRIX, keep_last=is_detector)
        counts = matrix.counts[np.ix_(kept, kept)]
        shares = np.nan_to_num(ratio(counts, matrix.counts[kept].sum(axis=1, keepdims=True)))
        names = [printable(matrix.labels[place]) for place in kept]
        names[-1] = self.words("background") if is_detector else names[-1]
        cells = [
            [(amount(count) if count else "", round(share, 2)) for count, share in zip(*row, strict=True)]
            for row in zip(counts.tolist(), shares.tolist(), strict=True)
        ]
        return {
            "names": names,
            "cells": cells,
            "is_part": len(kept) < len(matrix.labels),
            "turned": len(kept) > 4 and max(map(len, names)) > 4,
        }

    @property
    def scope(self) -> str:
        found = self.found
        at = (
            self.words("at_own_thresholds")
            if isinstance(found.threshold, tuple)
            else self.words("at_threshold", threshold=short_threshold(found.threshold))
        )
        return f"{at}{self.words('best_f1') if self.result.threshold is None else ''}, IoU {found.iou:g}"

    @property
    def lists(self) -> dict[str, Table]:
        found, words, tables = self.found, self.words, {}

        def table(headings: tuple[str, ...], rows: list[list[Cell]], texts: int) -> Table:
            return Table(list(map(words, headings)), rows[:10], texts)

        if isinstance(found, DetectionErrors):
            worst = [
                [text_cell(one.image), *(number_cell("tp", count) for count in one[1:])] for one in found.worst_images
            ]
            suspects = [
                [
                    text_cell(one.image),
                    text_cell(one.label),
                    Cell(f"{one.score:.3f}"),
                    Cell(one._box_text),
                ]
                for one in found.missing_labels
            ]
            tables["worst_images"] = table(
                ("image", "hits", "false_alarms", "missed"), [] if self.gallery else worst, 1
            )
            tables["missing_labels"] = table(("image", "class", "score", "box"), suspects, 2)
        elif found is not None:
            has_ids = any(one.id is not None for one in found.mistakes)
            rows = [
                [
                    text_cell(one.id if has_ids else one.row),
                    text_cell(one.truth),
                    text_cell(one.predicted),
                    number_cell("threshold", one.score),
                ]
                for one in found.mistakes
            ]
            tables["mistakes"] = table(("id" if has_ids else "row", "truth", "predicted", "score"), rows, 3)
        pairs = [
            [text_cell(one.truth), text_cell(one.predicted), number_cell("tp", one.count)]
            for one in (found.confusions if found else ())
        ]
        tables["confusions"] = table(("truth", "predicted", "count"), pairs, 2)
        return {name: one for name, one in tables.items() if one.rows}

    @cached_property
    def gallery(self) -> list[dict[str, Any]]:
        if not isinstance(found := self.found, DetectionErrors):
            return []
        images = with_pictures(found._decisions.dataset.images, self._images)
        pictured = [
            (place, counts)
            for place, counts in zip(found._worst_places, found.worst_images, strict=True)
            if images.files[place]
        ]
        scenes = [
            (counts, scene(found._decisions, images, place, _PICTURE_SIDE)) for place, counts in pictured[:_GALLERY]
        ]
        return [
            {"counts": counts, "scene": one, "source": base64.b64encode(one.jpeg()).decode()} for counts, one in scenes
        ]
