"""A detector's errors, as a page lists them."""

import gzip
from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from hitmiss.core.arrays import Array
from hitmiss.core.document import Text, message
from hitmiss.core.errors import InputError, option
from hitmiss.core.wording import amount, printable
from hitmiss.present.pictures import Frames, frames_of
from hitmiss.present.relabelling.files import fault_files
from hitmiss.present.report import listing
from hitmiss.present.report.detector_scenes import boxes_in_pixels, hits_on, pictures_of, svg_paths
from hitmiss.present.report.listing import Choice, Facet, Listing, named_choices
from hitmiss.tasks.confusions import BROKEN, MENDED, SHARED
from hitmiss.tasks.detection.cases import CASE_KINDS, Cases, error_cases, shared_cases
from hitmiss.tasks.detection.dataset import Images
from hitmiss.tasks.detection.evaluation import DetectionEvaluation
from hitmiss.tasks.detection.kinds import MISSED
from hitmiss.tasks.detection.label_faults import FAULTS, label_faults
from hitmiss.tasks.detection.protocols import SIZE_RANGES

FALSE_ALARMS, MISSES = range(MISSED), range(MISSED, len(CASE_KINDS))
_CODES = ("image", "label", "kind", "size", "fault", "change", "truth", "predicted", "other")
_FIELDS = (*_CODES, "score", "overlap", "shape", "other_shape")
# Shares of the room.
_FOR_DOWNLOADS, _FOR_ROWS_BESIDE_PICTURES, _FOR_ROWS = 0.15, 0.45, 0.8
_SMALLEST_PICTURE, _LARGEST_PICTURE = 448, 1400
# Tracing more masks than about this takes longer than anyone waits for a report.
_MOST_OUTLINES = 12_000


def _columns(model: DetectionEvaluation, cases: Cases, changes: Array, places: Mapping[str, int]) -> dict[str, Array]:
    """Classes are numbered by `places`, and the background comes after them."""
    objects, predictions, background = model.dataset.objects, model.dataset.predictions, len(places)
    is_miss, labels = cases.is_miss, np.array([places[name] for name in model.classes], np.int64)

    def of_error(of_objects: Array, of_predictions: Array) -> Array:
        return np.where(
            is_miss, np.append(of_objects, 0)[cases.objects], np.append(of_predictions, 0)[cases.predictions]
        )

    true = np.append(labels[objects.label], -1)[cases.objects]
    given = np.append(labels[predictions.label], -1)[cases.predictions]
    areas = of_error(objects.areas, predictions.boxes.areas())
    return {
        "image": of_error(objects.image, predictions.image),
        "label": np.where(is_miss, true, given),
        "kind": cases.kinds,
        "size": np.searchsorted([SIZE_RANGES["small"][1], SIZE_RANGES["medium"][1]], areas),
        "fault": np.where(changes == MENDED, -1, cases.faults),
        "change": changes,
        "truth": np.where(is_miss | cases.is_confusion, true, background),
        "predicted": np.where(~is_miss | cases.is_confusion, given, background),
        "other": np.where(is_miss, given, true),
        "score": np.append(predictions.scores, np.nan)[cases.predictions],
        "overlap": cases.overlaps,
        "object": cases.objects,
        "prediction": cases.predictions,
    }


class DetectorErrors:
    """Works out once what does not depend on the room."""

    def __init__(self, model: DetectionEvaluation, baseline: DetectionEvaluation | None, images: Images) -> None:
        self.model, self.baseline, self.images = model, baseline, images
        self.classes = list(dict.fromkeys([*model.classes, *(baseline.classes if baseline else ())]))
        places, cases = {name: place for place, name in enumerate(self.classes)}, error_cases(model)
        self.columns = _columns(model, cases, np.full(len(cases.kinds), SHARED), places)
        if baseline:
            old_cases = error_cases(baseline)
            is_shared, was_shared = shared_cases(model, cases, baseline, old_cases)
            self.columns["change"] = np.where(is_shared, SHARED, BROKEN)
            mended = _columns(
                baseline, old_cases.take(~was_shared), np.full(np.count_nonzero(~was_shared), MENDED), places
            )
            self.columns = {name: np.concatenate([values, mended[name]]) for name, values in self.columns.items()}
        self.frames: Frames = frames_of(model.dataset, images, np.unique(self.columns["image"]))
        self.has_pictures = any(images.files)

    def _sides(self, is_mended: bool, is_miss: bool) -> list[tuple[Any, str]]:
        """The boxes of the error and of the other shape, each with the column that has its rows."""
        dataset = (self.baseline if is_mended and self.baseline else self.model).dataset
        sides = [(dataset.objects.boxes, "object"), (dataset.predictions.boxes, "prediction")]
        return sides if is_miss else sides[::-1]

    def _rows(self, places: Array) -> list[Any]:
        columns = {name: values[places] for name, values in self.columns.items()}
        shapes = np.full((2, len(places)), None, object)
        for is_mended, is_miss in np.ndindex(2, 2):
            among = ((columns["change"] == MENDED) == is_mended) & ((columns["kind"] >= MISSED) == is_miss)
            for side, (boxes, name) in enumerate(self._sides(bool(is_mended), bool(is_miss))):
                chosen = np.flatnonzero(among & (columns[name] >= 0))
                scales = self.frames.scales[columns["image"][chosen]]
                for place, box in zip(chosen, boxes_in_pixels(boxes, columns[name][chosen], scales), strict=True):
                    shapes[side, place] = box
        codes = [columns[name].tolist() for name in _CODES]
        values = listing.numbers(columns["score"], 4), listing.numbers(columns["overlap"], 3)
        return list(zip(*codes, *values, *shapes.tolist(), strict=True))

    def _scenes(self, rows: dict[int, Any], room: float) -> dict[int, Any]:
        """For the images of the `rows`, in their order."""
        on_image, decisions = defaultdict(list), self.model.working_decisions()
        for place, row in rows.items():
            on_image[row[0]].append(place)
        files, numbers = self.images.files, {place: number for number, place in enumerate(sorted(rows))}
        longest = listing.picture_side(
            0.8 * room, sum(bool(files[image]) for image in on_image), _SMALLEST_PICTURE, _LARGEST_PICTURE
        )

        def scene(image: int) -> dict[str, Any]:
            scale, outlines = self.frames.scales[image], {}
            for place in () if self.model.dataset.geometry.is_boxes else on_image[image]:
                sides = self._sides(self.columns["change"][place] == MENDED, self.columns["kind"][place] >= MISSED)
                outlines[numbers[place]] = [
                    svg_paths(boxes, row, scale) if (row := self.columns[name][place]) >= 0 else []
                    for boxes, name in sides
                ]
            boxes = [rows[place][_FIELDS.index("shape")] for place in on_image[image]]
            pictures = pictures_of(path, self.frames, image, longest, boxes) if (path := files[image]) else []
            return {"pictures": pictures, "hits": hits_on(decisions, image, scale), "outlines": outlines}

        images = list(on_image)
        if not self.model.dataset.geometry.is_boxes:
            hits = np.bincount(self.model.dataset.predictions.image[decisions.hits], minlength=len(files))
            outlines = np.cumsum([0, *(hits[image] + 2 * len(on_image[image]) for image in images)])
            images = images[: np.searchsorted(outlines, _MOST_OUTLINES)]
        return listing.scenes_within(images, scene, room)

    @cached_property
    def _downloads(self) -> tuple[dict[str, str], list[Text]]:
        if not len(label_faults(self.model).kinds) or self.model.dataset.geometry.matches_all:
            return {}, []
        try:
            files = fault_files(self.model, self.images)
        except InputError:
            return {}, [message("export_needs_sizes", images=option("images"), size=option("image_size"))]
        return {name: b64encode(gzip.compress(content, 6, mtime=0)).decode() for name, content in files.items()}, []

    def _facets(self, kept: Array) -> dict[str, Facet]:
        def occurring(name: str) -> list[int]:
            return list(np.unique(self.columns[name][kept]).tolist())

        dataset, every = self.model.dataset, Choice(message("all"))
        names: list[Text] = [*self.classes, message("background")]
        kinds: list[Text] = [message(f"kinds.{name}") for name in CASE_KINDS]
        facets = {"change": listing.change_facet()} if self.baseline else {}
        facets["label"] = Facet(
            message("class"), [every, *named_choices(names, occurring("label"))], len(self.classes) < 2
        )
        sides = [Choice(message("all_false_alarms"), FALSE_ALARMS), Choice(message("all_missed"), MISSES)]
        facets["kind"] = Facet(message("kind"), [every, *sides, *named_choices(kinds, occurring("kind"))])
        if dataset.in_pixels and not dataset.geometry.matches_all:
            sizes: list[Text] = [message(f"size_{name}") for name in SIZE_RANGES]
            facets["size"] = Facet(message("size"), [every, *named_choices(sizes, range(3))])
        causes = [Choice(message("cause_model"), [-1]), Choice(message("cause_labels"), range(len(FAULTS)))]
        faults: list[Text] = [message(f"faults.{name}") for name in FAULTS]
        facets["fault"] = Facet(message("cause"), [every, *causes, *named_choices(faults, range(len(FAULTS)))])
        for name in ("truth", "predicted"):
            facets[name] = Facet(message(name), [every, *named_choices(names, occurring(name))], is_hidden=True)
        return facets

    def listed(self, room: float) -> Listing:
        columns, images = self.columns, self.images
        downloads, notes = self._downloads
        if listing.size_of(downloads) > _FOR_DOWNLOADS * room and downloads:
            downloads, notes = {}, [message("export_left_out")]
        notes = list(notes)
        room -= listing.size_of(downloads) + listing.size_of(self.classes)
        groups = ((columns["label"] * 2 + (columns["kind"] >= MISSED)) * 3 + columns["change"]) * 2 + (
            columns["fault"] >= 0
        )
        order, titles = listing.fair_order(groups), [printable(images.title(place)) for place in range(len(images.ids))]
        costs = listing.name_costs(columns["image"][order], titles)
        costs += sum(
            listing.name_costs(columns[name][order], [*self.classes, ""]) for name in ("label", "truth", "predicted")
        )
        rows = listing.rows_within(
            order, self._rows, room * (_FOR_ROWS_BESIDE_PICTURES if self.has_pictures else _FOR_ROWS), costs
        )
        shown = sorted({row[0] for row in rows.values()})
        scenes = self._scenes(rows, room - listing.size_of(list(rows.values())) - costs[: len(rows)].sum())
        notes += listing.rows_left_out(len(rows), len(order))
        if len(scenes) < len(shown):
            key = "pictures_left_out" if self.has_pictures else "scenes_left_out"
            notes.append(message(key, listed=amount(len(scenes)), count=len(shown)))
        if self.has_pictures and (lacking := sum(not images.files[place] for place in shown)):
            notes.append(message("pictures_not_found", count=lacking))
        data = {
            "task": "detector",
            "has_pictures": self.has_pictures,
            "fields": _FIELDS,
            "rows": [rows[place] for place in sorted(rows)],
            "classes": list(map(printable, self.classes)),
            "images": {place: [titles[place], *self.frames.sizes[place].round(1).tolist()] for place in shown},
            "scenes": scenes,
            "kinds": CASE_KINDS,
            "first_miss": MISSED,
            "faults": FAULTS,
            "overlap": self.model.dataset.objects.boxes.overlap_name if self.model.has_overlaps else None,
        }
        header: list[Text] = list(map(message, ("image", "class", "kind", "score", "details", "where")))
        return Listing(data, self._facets(np.array(list(rows), np.int64)), header, columns, notes, downloads)
