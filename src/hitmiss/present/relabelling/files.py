"""The four files, for a folder and for the report's buttons."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from hitmiss.core.errors import InputError
from hitmiss.present.output_files import check_not_input, write_file
from hitmiss.present.pictures import with_pictures
from hitmiss.present.relabelling import cvat, label_studio
from hitmiss.present.relabelling.regions import doubted_images, keypoint_names
from hitmiss.readers.files import PathLike
from hitmiss.tasks.detection.dataset import Images
from hitmiss.tasks.detection.evaluation import DetectionEvaluation
from hitmiss.tasks.evaluation import Evaluation


def fault_files(evaluation: DetectionEvaluation, images: Images) -> dict[str, bytes]:
    doubted, classes, keypoints = doubted_images(evaluation, images), evaluation.classes, keypoint_names(evaluation)
    texts = {
        "label_studio_tasks.json": json.dumps([label_studio.task(image, keypoints) for image in doubted]),
        "label_studio_interface.xml": label_studio.interface(
            classes, keypoints, evaluation.dataset.geometry.name == "mask"
        ),
        "cvat_coco.json": json.dumps(cvat.coco(doubted, classes, keypoints)),
        "cvat_labels.json": json.dumps(cvat.labels(classes, keypoints), indent=1),
    }
    return {name: text.encode() for name, text in texts.items()}


def save_faults(
    evaluation: Evaluation, folder: str, inputs: Sequence[str], pictures: PathLike | None = None
) -> list[Path]:
    if not isinstance(evaluation, DetectionEvaluation):
        raise InputError(
            "Only a detector's labels can be saved for labelling tools. errors() lists a classifier's mistakes."
        )
    files = fault_files(evaluation, with_pictures(evaluation.dataset.images, pictures))
    contents = {os.path.join(folder, name): content for name, content in files.items()}
    for path in contents:
        check_not_input(path, inputs)
    for path, content in contents.items():
        write_file(path, content)
    return list(map(Path, contents))
