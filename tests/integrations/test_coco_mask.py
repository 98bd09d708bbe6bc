"""The functions on masks give pycocotools' bytes."""

import numpy as np
import pytest
from pycocotools import mask as reference

import hitmiss as hm
from hitmiss.integrations.coco import mask


def same(name, *arguments):
    ours, theirs = (getattr(module, name)(*arguments) for module in (mask, reference))
    np.testing.assert_equal(ours, theirs)
    assert (type(ours), getattr(ours, "dtype", None)) == (type(theirs), getattr(theirs, "dtype", None))
    return theirs


@pytest.mark.parametrize("seed", range(60))
def test_every_function(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 40, 2).tolist()
    bitmaps = np.asfortranarray(rng.random((height, width, 5)) < [0, 1, 0.02, 0.5, 0.97], np.uint8)
    polygons = [rng.uniform(-5, 45, 2 * count).round(seed % 3).tolist() for count in rng.integers(3, 9, 4)]
    boxes = rng.uniform(0, 25, (4, 4)).round(seed % 3)
    runs = np.diff([0, *np.unique(rng.integers(0, height * width, 5)), height * width]).tolist()
    uncompressed = {"size": [height, width], "counts": runs}
    rles = [
        *same("encode", bitmaps),
        same("encode", bitmaps[:, :, 3]),
        same("frPyObjects", uncompressed, height, width),
    ]
    for shapes in (polygons, boxes, [uncompressed]):
        rles += same("frPyObjects", shapes, height, width)
    for name in ("decode", "area", "toBbox"):
        for given in (rles, rles[3], rles[3] | {"counts": rles[3]["counts"].decode()}):
            same(name, given)
    for count in (0, 1, 2, 2, 3, 5):
        for intersect in (0, 1):
            same("merge", rng.choice(rles, count).tolist(), intersect)
    same("iou", rles, rles[2:], rng.integers(0, 2, len(rles) - 2).tolist())
    same("iou", boxes, boxes[1:].tolist(), [0, 1, 0])


def test_other_sizes_and_empty_sides():
    first, second = (reference.encode(np.ones(shape, np.uint8, order="F")) for shape in ((3, 4), (4, 3)))
    assert same("iou", [first], [second], [0]) == -1
    assert same("merge", [first, second])["size"] == [0, 0]
    assert same("iou", [], [first], [0]) == []


def test_bad_masks():
    with pytest.raises(ValueError, match="Invalid RLE"):
        mask.decode({"size": [2, 2], "counts": b"9"})
    with pytest.raises(hm.InputError, match="uint8"):
        mask.encode(np.full((2, 2), 0.3))
