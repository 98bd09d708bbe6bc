"""Seeded scenes of masks and of keypoints."""

import numpy as np
from pycocotools import mask as reference

from support.scenes import dataset, thing

HEIGHT, WIDTH = 120, 160


def encoded(polygons, height=HEIGHT, width=WIDTH):
    return reference.merge(reference.frPyObjects(polygons, height, width))


def mask_scene(seed):
    rng = np.random.default_rng(seed)
    objects, predictions = [], []

    def blob():
        angles = np.sort(rng.uniform(0, 2 * np.pi, 9))
        return rng.uniform(0, [WIDTH, HEIGHT]) + np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(5, 90)

    def predicted(points, image, category):
        mask = encoded([points.ravel().tolist()])
        return {
            "image_id": image,
            "category_id": category,
            "score": rng.integers(1, 20) / 20,
            "segmentation": mask | {"counts": mask["counts"].decode()},
        }

    for image in range(1, 13):
        for _ in range(rng.integers(0, 6)):
            points, category = blob(), int(rng.integers(1, 3))
            polygons = [points.ravel().tolist(), *([blob().ravel().tolist()] if rng.random() < 0.2 else [])]
            mask, crowd = encoded(polygons), int(rng.random() < 0.15)
            pixels = reference.decode(mask).T.ravel()
            runs = {
                "size": [HEIGHT, WIDTH],
                "counts": np.diff(np.flatnonzero(np.diff(pixels, prepend=0)), prepend=0, append=pixels.size).tolist(),
            }
            objects.append(
                thing(
                    reference.toBbox(mask).tolist(),
                    image,
                    category,
                    segmentation=runs if crowd else polygons,
                    iscrowd=crowd,
                    area=float(reference.area(mask)),
                )
            )
            predictions += [
                predicted(points + rng.normal(0, 2, points.shape), image, category) for _ in range(rng.integers(3))
            ]
        predictions += [predicted(blob(), image, int(rng.integers(1, 3))) for _ in range(3)]
    truth = dataset(objects, range(1, 13))
    for image in truth["images"]:
        image |= {"width": WIDTH, "height": HEIGHT}
    return truth, predictions


def keypoint_scene(seed, count):
    rng = np.random.default_rng(seed)
    objects, predictions = [], []
    for image in range(1, 11):
        for _ in range(rng.integers(0, 12)):
            corner, side = rng.uniform(0, 200, 2), rng.uniform(20, 200)
            points = corner + rng.random((count, 2)) * side
            visible = rng.integers(0, 3, count) * (rng.random() > 0.2)
            labelled = {
                "keypoints": np.column_stack([points, visible]).ravel().tolist(),
                "num_keypoints": int((visible > 0).sum()),
            }
            objects.append(
                thing([*corner, side, side], image, iscrowd=int(rng.random() < 0.1), area=side**2 / 2, **labelled)
            )
            for _ in range(rng.integers(0, 5)):
                near = np.column_stack(
                    [points + rng.normal(0, side * rng.uniform(0.01, 0.12), points.shape), np.ones(count)]
                )
                boxed = {"bbox": [*corner, side, side]} if seed % 2 else {}
                predictions.append(
                    {
                        "image_id": image,
                        "category_id": 1,
                        "keypoints": near.ravel().tolist(),
                        "score": rng.integers(1, 30) / 30,
                        **boxed,
                    }
                )
    return dataset(objects, range(1, 11)), predictions
