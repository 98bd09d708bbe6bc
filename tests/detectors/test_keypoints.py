import numpy as np
import pytest
from pytest import approx
from support.references import pycocotools_run
from support.scenes import B, dataset, thing

import hitmiss as hm

TEN = "map map50 map75 map_medium map_large mar20 mar_iou50 mar_iou75 mar_medium mar_large".split()


def scene(seed, count):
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


@pytest.mark.parametrize("sigmas", [None, np.array([0.05, 0.1, 0.07])])
@pytest.mark.parametrize("seed", range(8))
def test_keypoints_agree_with_pycocotools(seed, sigmas):
    truth, predictions = scene(seed, 17 if sigmas is None else 3)
    stats = pycocotools_run(
        truth, predictions, "keypoints", **({} if sigmas is None else {"kpt_oks_sigmas": sigmas})
    ).stats
    assert hm.detection(truth, predictions, geometry="keypoints", sigmas=sigmas).metrics == approx(
        dict(zip(TEN, stats, strict=True)), abs=1e-12
    )


def test_arrays_and_the_report(tmp_path):
    points = [[[10, 10], [50, 50]]]
    sides = (
        [{"boxes": [[10, 10, 50, 50]], "labels": [1], "keypoints": points}],
        [{"labels": [1], "scores": [0.9], "keypoints": points}],
    )
    result = hm.detection(*sides, geometry="keypoints", sigmas=[0.1, 0.1])
    assert result.map == hm.interval(result, "mar_iou75").high == 1
    assert "sigmas:0.1,0.1" in hm.report(result, tmp_path / "report.html").read_text()
    with pytest.raises(hm.InputError, match="give a value for each in sigmas="):
        hm.detection(*sides, geometry="keypoints")


def test_a_file_without_keypoints():
    with pytest.raises(hm.InputError, match="annotation 1: keypoints is missing"):
        hm.detection(dataset([thing(B)]), [], geometry="keypoints")
