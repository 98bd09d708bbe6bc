import re

import numpy as np
import pytest
from pycocotools.cocoeval import COCOeval as Reference
from pytest import approx
from support.references import coco_objects
from support.scenes import awkward
from support.shapes import keypoint_scene, mask_scene

from hitmiss.integrations.coco import COCOeval

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")
SCENES = {
    "bbox": lambda: awkward(4, most=12),
    "segm": lambda: mask_scene(0),
    "keypoints": lambda: keypoint_scene(0, 17),
}


@pytest.mark.parametrize("kind", SCENES)
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"useCats": 0},
        {"catIds": [2, 1, 77], "imgIds": list(range(0, 1000, 2))},
        {"iouThrs": np.array([0.75, 0.3, 0.5]), "recThrs": np.linspace(0, 1, 7), "maxDets": [3, 1, 2]},
        {"areaRng": [[0, 1e10], [100, 2000]], "areaRngLbl": ["all", "large"]},
    ],
    ids=lambda params: ",".join(params),
)
def test_everything_equals_pycocotools(kind, params, capsys):
    if kind == "keypoints" and "useCats" in params:
        pytest.skip("pycocotools computes no keypoint similarity without classes, and so gives 0.")
    runs, printed = [], []
    for evaluator in (COCOeval, Reference):
        runs.append(evaluator(*coco_objects(*SCENES[kind]()), kind))
        vars(runs[-1].params).update(params)
        for step in ("evaluate", "accumulate", "summarize"):
            getattr(runs[-1], step)()
        printed.append(re.sub(r"t=[\d.]+s", "", capsys.readouterr().out))
    assert printed[0] == printed[1]
    assert runs[0].stats == approx(runs[1].stats, abs=1e-12)
    for name in ("precision", "recall", "scores", "counts"):
        np.testing.assert_allclose(runs[0].eval[name], runs[1].eval[name], rtol=0, atol=1e-12)
    if not params:
        assert runs[0].result.map == approx(runs[1].stats[0], abs=1e-12)


def test_a_subclass_and_what_is_not_offered():
    class Brief(COCOeval):
        def summarize(self):
            self.stats = [self.eval["recall"].max()]

    run = Brief(*coco_objects(*awkward(0)), "bbox")
    for step in (run.evaluate, run.accumulate, run.summarize):
        step()
    assert 0 < run.stats[0] <= 1
    with pytest.raises(NotImplementedError, match=r"Use result\.outcomes"):
        print(run.evalImgs)
    Brief.computeIoU = None
    with pytest.raises(NotImplementedError, match="computeIoU"):
        run.evaluate()
