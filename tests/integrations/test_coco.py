import copy
import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from pycocotools.coco import COCO as ReferenceCOCO
from pycocotools.cocoeval import COCOeval as Reference
from pytest import approx
from support.scenes import B, awkward, dataset, guess, save, thing
from support.shapes import keypoint_scene, mask_scene

import hitmiss as hm
from hitmiss.integrations.coco import COCO, COCOeval

pytestmark = [
    pytest.mark.filterwarnings("ignore::hitmiss.FindingWarning"),
]
PACKAGES = (COCO, COCOeval), (ReferenceCOCO, Reference)
SCENES = {
    "bbox": lambda: awkward(4, most=12),
    "segm": lambda: mask_scene(0),
    "keypoints": lambda: keypoint_scene(0, 17),
}


def loaded(loader, kind, folder, from_file=True):
    truth, results = SCENES[kind]()
    truth = loader(str(save(folder / "truth.json", truth)))
    return truth, truth.loadRes(str(save(folder / "results.json", results)) if from_file else results)


def finished(run, steps=("evaluate", "accumulate", "summarize")):
    for step in steps:
        getattr(run, step)()
    return run


def assert_same_tables(ours, theirs):
    assert ours.stats == approx(theirs.stats, abs=1e-12)
    for name in ("precision", "recall", "scores", "counts"):
        np.testing.assert_allclose(ours.eval[name], theirs.eval[name], rtol=0, atol=1e-12)


@pytest.mark.parametrize("kind", SCENES)
@pytest.mark.parametrize("source", ["pycocotools", "files", "list", "entries"])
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
def test_everything_equals_pycocotools(kind, source, params, capsys, tmp_path):
    if kind == "keypoints" and "useCats" in params:
        pytest.skip("pycocotools computes no keypoint similarity without classes, and so gives 0.")
    runs, printed = [], []
    for loader, evaluator in PACKAGES:
        sides = loaded(ReferenceCOCO if source == "pycocotools" else loader, kind, tmp_path, source != "list")
        runs.append(evaluator(*sides, kind))
        vars(runs[-1].params).update(params)
        runs[-1].evaluate()
        assert source != "entries" or any(runs[-1].evalImgs)
        finished(runs[-1], ("accumulate", "summarize"))
        printed.append(re.sub(r"t=[\d.]+s", "", capsys.readouterr().out))
    assert printed[0] == printed[1]
    assert_same_tables(*runs)
    if not params:
        assert runs[0].result.map == approx(runs[1].stats[0], abs=1e-12)


@pytest.mark.parametrize("kind", SCENES)
def test_the_inner_structures(kind, tmp_path):
    ours, theirs = (finished(evaluator(*loaded(loader, kind, tmp_path), kind)) for loader, evaluator in PACKAGES)
    assert ours.ious.keys() == theirs.ious.keys()
    for key, overlaps in theirs.ious.items():
        np.testing.assert_allclose(ours.ious[key], overlaps, rtol=0, atol=1e-12)
    np.testing.assert_equal([one and dict(one) for one in ours.evalImgs], theirs.evalImgs)
    assert_same_tables(finished(ours, ("accumulate", "summarize")), theirs)


def by_evaluate(run):
    """As torchvision does it."""
    run.evaluate()
    return run.evalImgs


def by_steps(run):
    """As DETR does it. Detectron2 takes the same first two steps."""
    p = run.params
    run._prepare()
    compute = run.computeOks if p.iouType == "keypoints" else run.computeIoU
    run.ious = {(image, label): compute(image, label) for image in p.imgIds for label in p.catIds}
    cells = ((image, label, bounds) for label in p.catIds for bounds in p.areaRng for image in p.imgIds)
    return [run.evaluateImg(*cell, p.maxDets[-1]) for cell in cells]


@pytest.mark.parametrize("kind", SCENES)
@pytest.mark.parametrize("entries_by", [by_evaluate, by_steps])
def test_batch_by_batch(kind, entries_by, tmp_path):
    runs = []
    for loader, evaluator in PACKAGES:
        truth, results = copy.deepcopy(loaded(loader, kind, tmp_path)[0]), SCENES[kind]()[1]
        run, parts, seen = evaluator(truth, iouType=kind), [], []
        # Backwards, and with an image twice, as a sampler pads.
        images = sorted(truth.getImgIds())
        for batch in [*(images[first : first + 2] for first in range(0, len(images), 2)), images[:1]][::-1]:
            own = [dict(one) for one in results if one["image_id"] in batch]
            run.cocoDt, run.params.imgIds = loader.loadRes(truth, own) if own else loader(), batch
            parts.append(np.asarray(entries_by(run)).reshape(-1, len(run.params.areaRng), len(batch)))
            seen += batch
        images, places = np.unique(seen, return_index=True)
        run.evalImgs = list(np.concatenate(pickle.loads(pickle.dumps(parts)), 2)[..., places].flatten())
        run.params.imgIds = list(images)
        run._paramsEval = copy.deepcopy(run.params)
        runs.append(finished(run, ("accumulate", "summarize")))
    assert_same_tables(*runs)
    with pytest.raises(hm.InputError, match="DetectionTally"):
        print(runs[0].result)


def test_changed_entries_overlaps_and_annotations_count(tmp_path):
    runs = []
    for loader, evaluator in PACKAGES:

        class Lenient(evaluator):
            def computeIoU(self, imgId, catId):
                return np.sqrt(super().computeIoU(imgId, catId))

        changed = finished(evaluator(*loaded(loader, "bbox", tmp_path), "bbox"), ["evaluate"])
        for entry in filter(None, changed.evalImgs[::3]):
            entry["dtIgnore"][:] = True
        truth, results = loaded(loader, "bbox", tmp_path)
        for one in truth.loadAnns(truth.getAnnIds()[::2]):
            one["iscrowd"] = 1
        for one in results.loadAnns(results.getAnnIds()[::2]):
            one["area"] = 5
        others = Lenient(*loaded(loader, "bbox", tmp_path), "bbox"), evaluator(truth, results, "bbox")
        runs.append([finished(changed, ("accumulate", "summarize")), *map(finished, others)])
    for ours, theirs in zip(*runs, strict=True):
        assert_same_tables(ours, theirs)


def test_accumulating_a_part(tmp_path):
    ours, theirs = (evaluator(*loaded(loader, "bbox", tmp_path), "bbox") for loader, evaluator in PACKAGES)
    ours.evaluate()
    for run in (ours, theirs):
        run.params.imgIds, run.params.catIds = run.params.imgIds[1::2], run.params.catIds[1:]
    assert_same_tables(finished(ours, ("accumulate", "summarize")), finished(theirs))


def test_input_that_only_pycocotools_takes_does_not_stop_training(tmp_path):
    path, results = str(save(tmp_path / "truth.json", dataset([thing(B)]))), [guess([9, 9, -5, 5], 0.9), guess(B, 0.5)]
    ours, theirs = (evaluator(loader(path), loader(path).loadRes(results), "bbox") for loader, evaluator in PACKAGES)
    with pytest.warns(hm.FindingWarning, match="pycocotools"):
        finished(ours)
    assert_same_tables(ours, finished(theirs))
    assert finished(COCOeval(COCO(path), COCO(path).loadRes([]), "bbox")).stats[0] == 0


@pytest.mark.parametrize("kind", SCENES)
@pytest.mark.parametrize("from_file", [True, False])
def test_indexes_and_queries(kind, from_file, tmp_path):
    for ours, theirs in zip(*(loaded(loader, kind, tmp_path, from_file) for loader, _ in PACKAGES), strict=True):
        images, labels = theirs.getImgIds(), theirs.getCatIds()
        queries = [
            ("getImgIds",),
            ("getCatIds",),
            ("getCatIds", [theirs.cats[labels[0]]["name"]]),
            ("getImgIds", [], labels[:2]),
            ("getImgIds", images[:3], labels[0]),
            ("getAnnIds", images[0]),
            ("getAnnIds", images[::2], labels[:1], [100, 5000]),
            ("loadImgs", images[0]),
            ("loadCats", labels),
        ]
        for name, *arguments in queries:
            assert getattr(ours, name)(*arguments) == getattr(theirs, name)(*arguments)
        for name in ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"):
            np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))
        for one in list(theirs.anns.values())[:20] if kind == "segm" else ():
            assert ours.annToRLE(one) == theirs.annToRLE(one)
            np.testing.assert_array_equal(ours.annToMask(one), theirs.annToMask(one))


def test_results_of_other_images_rows_and_subclasses(tmp_path):
    class Indexed(COCO):
        def createIndex(self):
            super().createIndex()
            self.count = len(self.anns)

    truth = Indexed(path := save(tmp_path / "truth.json", dataset([thing(B)])))
    assert (truth.count, truth.loadRes(np.array([[1, *B, 0.5, 1]])).anns[1]["area"]) == (1, 1600)
    for results in ([guess(B, 0.5, image=2)], save(tmp_path / "results.json", [guess(B, 0.5, image=2)])):
        with pytest.raises(AssertionError, match="do not correspond"):
            COCO(path).loadRes(results)


@pytest.mark.parametrize("kind", ["segm", "keypoints"])
def test_drawing(kind, tmp_path):
    plt = pytest.importorskip("matplotlib.pyplot")
    plt.switch_backend("agg")
    truth = loaded(COCO, kind, tmp_path)[0]
    truth.showAnns(truth.loadAnns(truth.getAnnIds()[:4]), draw_bbox=True)
    assert len(plt.gca().patches) >= 4
    plt.close("all")


def test_install(tmp_path):
    code = """if True:
        import importlib.util, json
        from hitmiss.integrations.coco import install
        install()
        import pycocotools.mask as masks
        from pycocotools import coco, cocoeval
        assert importlib.util.find_spec("pycocotools")
        print(json.dumps([one.__module__ for one in (masks.encode, coco.COCO, cocoeval.COCOeval, cocoeval.Params)]))
    """
    modules = json.loads(subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout)
    assert all(name.startswith("hitmiss.") for name in modules)
