"""Seeded inputs for the benchmark. Files are written once, under benchmarks/data."""

import json
from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"
WIDTH, HEIGHT = 640, 480


def random_boxes(rng, count, largest=400):
    sides = np.exp(rng.uniform(np.log(8), np.log(largest), (count, 1)) + rng.normal(0, 0.3, (count, 2)))
    sides = np.minimum(sides, [WIDTH, HEIGHT])
    return np.hstack([rng.random((count, 2)) * ([WIDTH, HEIGHT] - sides), sides])


def scene(images=5000, classes=80, objects_per_image=7.2, per_image=100, largest=400, seed=0, crowded=False):
    """Columns of objects and of predictions. Each image's predictions come together, in falling score.

    Under two predictions lie near each object, or about six if it is `crowded`.
    """
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, classes + 1)
    shares /= shares.sum()
    dense = objects_per_image > 50
    counts = rng.poisson(objects_per_image, images) if dense else rng.geometric(1 / (objects_per_image + 1), images) - 1
    image = np.repeat(np.arange(images), counts)
    objects = {
        "image_id": image + 1,
        "category_id": rng.choice(classes, len(image), p=shares) + 1,
        "bbox": random_boxes(rng, len(image), largest).round(2),
        "iscrowd": (rng.random(len(image)) < 0.01).astype(int),
    }
    total = images * per_image
    own, place = np.divmod(np.arange(total), per_image)
    # An image's first predictions aim at its objects, ever more loosely; the others lie anywhere.
    attempt = place // np.maximum(counts[own], 1)
    aimed = (
        (counts[own] > 0)
        & (attempt < (8 if crowded else 3))
        & (rng.random(total) < 0.85 / (1 + attempt * (not crowded)))
    )
    target = (np.cumsum(counts) - counts)[own[aimed]] + place[aimed] % counts[own[aimed]]
    boxes, labels = random_boxes(rng, total, largest), rng.choice(classes, total, p=shares) + 1
    true = objects["bbox"][target]
    looseness = 1 + (0.25 if crowded else 2) * attempt[aimed, None]
    boxes[aimed] = true + rng.normal(0, 0.06, true.shape) * np.tile(true[:, 2:], 2) * looseness
    boxes[:, 2:] = boxes[:, 2:].clip(1)
    labels[aimed] = np.where(rng.random(len(target)) < 0.9, objects["category_id"][target], labels[aimed])
    scores = np.where(aimed & (attempt == 0), rng.beta(3, 2, total), rng.beta(1, 12, total))
    order = np.lexsort((-scores, own))
    predictions = {"image_id": own + 1, "category_id": labels[order], "bbox": boxes[order], "score": scores[order]}
    return objects, predictions


def records(columns):
    return [
        dict(zip(columns, row, strict=True)) for row in zip(*(one.tolist() for one in columns.values()), strict=True)
    ]


def coco_documents(images=5000, classes=80, digits=True, **settings):
    objects, predictions = scene(images, classes, **settings)
    objects |= {"id": np.arange(1, len(objects["bbox"]) + 1), "area": objects["bbox"][:, 2:].prod(axis=1).round(2)}
    if digits:
        predictions |= {"bbox": predictions["bbox"].round(2), "score": predictions["score"].round(5)}
    truth = {
        "info": {},
        "images": [
            {"id": n, "file_name": f"{n:012}.jpg", "width": WIDTH, "height": HEIGHT} for n in range(1, images + 1)
        ],
        "annotations": records(objects),
        "categories": [{"id": n, "name": f"class {n}"} for n in range(1, classes + 1)],
    }
    return truth, records(predictions)


def coco_files(name, make=coco_documents, **layout):
    paths = DATA / name / "truth.json", DATA / name / "predictions.json"
    if not paths[1].exists():
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        for path, document in zip(paths, make(), strict=True):
            path.with_suffix(".part").write_text(json.dumps(document, **layout))
            path.with_suffix(".part").rename(path)
    return tuple(map(str, paths))


def binary_scores(rows=10_000_000, prevalence=0.1, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < prevalence
    scores = rng.normal(size=rows)
    scores += 1.5 * truth - 1
    return truth, 1 / (1 + np.exp(-scores))


def mask_documents(images=5000, per_image=24, **settings):
    """Objects are polygons of 20 points inside their boxes, and predictions compressed RLE of such polygons."""
    from pycocotools import mask

    truth, predictions = coco_documents(images, per_image=per_image, **settings)
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 20, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])

    def polygon(box):
        half = np.array(box[2:]) / 2
        return [(box[:2] + half + half * circle * rng.uniform(0.85, 1, (20, 1))).round(2).ravel().tolist()]

    for one in truth["annotations"]:
        one["segmentation"] = polygon(one["bbox"])
    for one in predictions:
        (runs,) = mask.frPyObjects(polygon(one.pop("bbox")), HEIGHT, WIDTH)
        one["segmentation"] = runs | {"counts": runs["counts"].decode()}
    return truth, predictions


def rotated_documents():
    """The first workload with each box turned about its centre, as `obb`: centre, sides and radians."""
    truth, predictions = coco_documents()
    rng = np.random.default_rng(2)
    # An image's boxes lean alike, as cars in a car park do, so that predictions still lie on their objects.
    leans = rng.uniform(-np.pi / 2, np.pi / 2, len(truth["images"]) + 1)
    for one in (*truth["annotations"], *predictions):
        x, y, width, height = one.pop("bbox")
        angle = leans[one["image_id"]] + rng.normal(0, 0.05)
        one["obb"] = [round(x + width / 2, 2), round(y + height / 2, 2), width, height, round(angle, 4)]
        if "area" in one:
            one |= {"area": width * height, "iscrowd": 0}
    return truth, predictions
