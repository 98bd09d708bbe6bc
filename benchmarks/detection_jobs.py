"""Detection jobs, with each peer used in its fastest documented way."""

import contextlib
import json
import os
from copy import deepcopy
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from job import Job
from workloads import coco_documents, coco_files, mask_documents, rotated_documents

STAND_IN = "hitmiss.integrations.coco"


def hitmiss(truth, predictions, **options):
    """The modules that load on first use are timed too."""
    import hitmiss

    return lambda: list(hitmiss.detection(truth, predictions, **options).metrics.values())


def like_pycocotools(coco_module, eval_module, evaluator, truth, predictions, kind="bbox"):
    loader, evaluate = import_module(coco_module).COCO, getattr(import_module(eval_module), evaluator)

    def work():
        loaded = loader(truth)
        run = evaluate(loaded, loaded.loadRes(predictions), kind)
        run.evaluate()
        run.accumulate()
        run.summarize()
        return list(run.stats[:12])

    return work


def image_by_image(coco_module, eval_module, truth, predictions):
    loaded, evaluator = import_module(coco_module).COCO(truth), import_module(eval_module).COCOeval
    by_image = {image: [] for image in sorted(loaded.imgs)}
    for one in json.loads(Path(predictions).read_text()):
        by_image[one["image_id"]].append(one)

    def work():
        run, parts = evaluator(loaded, iouType="bbox"), []
        for image, results in by_image.items():
            run.cocoDt, run.params.imgIds = loaded.loadRes([dict(one) for one in results]), [image]
            run.evaluate()
            parts.append(np.asarray(run.evalImgs).reshape(-1, len(run.params.areaRng), 1))
        run.evalImgs, run.params.imgIds = list(np.concatenate(parts, 2).flatten()), list(by_image)
        run._paramsEval = deepcopy(run.params)
        run.accumulate()
        run.summarize()
        return list(run.stats)

    return work


def vernier(truth, predictions):
    from vernier.instance import Bbox, Evaluator

    evaluator = Evaluator(Bbox(), parity_mode="strict")
    return lambda: (
        evaluator.evaluate(
            Path(truth).read_bytes(), Path(predictions).read_bytes(), num_threads=len(os.sched_getaffinity(0))
        ).stats
    )


def scan_bytes(truth, predictions):
    def work():
        for path in (truth, predictions):
            with open(path, "rb", buffering=0) as file:
                while piece := file.read(1 << 19):
                    piece.count(b"{")

    return work


def diagnosis(truth, predictions):
    from hitmiss import protocol
    from hitmiss.readers.detection import load
    from hitmiss.readers.detection_options import reading_options
    from hitmiss.readers.infer.diagnosis import diagnosed
    from hitmiss.tasks.detection.evaluation import evaluate_dataset

    loaded = load(truth, predictions, reading_options())
    result = evaluate_dataset(loaded.dataset, protocol("coco"))
    return lambda: [diagnosed(loaded, result).map]


PEERS = {
    "hotcoco": partial(like_pycocotools, "hotcoco", "hotcoco", "COCOeval"),
    "ultrafast-pycocotools": partial(like_pycocotools, "ultrafast_pycocotools", "ultrafast_pycocotools", "COCOeval"),
    "vernier": vernier,
}
SLOW = {
    "pycocotools": partial(like_pycocotools, "pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
    "faster-coco-eval": partial(like_pycocotools, "faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
}
FLOOR = {"scanning the bytes": scan_bytes, "hitmiss' diagnosis alone": diagnosis}

JOBS = {
    "coco": Job(
        "COCO files to twelve numbers: 5,000 images, 80 classes, 500,000 predictions",
        partial(coco_files, "coco"),
        {"hitmiss": hitmiss, **PEERS, **SLOW, **FLOOR},
        slow=tuple(SLOW),
        floors=tuple(FLOOR),
    ),
}


def two_models():
    """The second model is the first with its scores disturbed."""

    def disturbed():
        truth, predictions = coco_documents()
        factors = np.random.default_rng(1).lognormal(0, 0.3, len(predictions)).tolist()
        return truth, [
            one | {"score": round(min(1, one["score"] * factor), 5)}
            for one, factor in zip(predictions, factors, strict=True)
        ]

    return (*coco_files("coco"), coco_files("coco-baseline", disturbed)[1])


def hitmiss_compare(truth, predictions, baseline):
    import hitmiss

    compare, results = hitmiss.compare, [hitmiss.detection(truth, path) for path in (predictions, baseline)]
    return lambda: [compare(*results, "map", resamples=1000).difference]


def hotcoco_compare(truth, predictions, baseline):
    import hotcoco

    loaded = hotcoco.COCO(truth)
    runs = [hotcoco.COCOeval(loaded, loaded.load_res(path), "bbox") for path in (baseline, predictions)]
    for run in runs:
        run.evaluate()
    return lambda: [hotcoco.compare(*runs, n_bootstrap=50)["deltas"]["AP"]]


def twenty_models():
    """Each has the first model's boxes, with scores that are disturbed in a way of its own."""
    import polars as pl

    truth, first = coco_files("coco")
    paths = [Path(first).with_name(f"model{number}.json") for number in range(20)]
    for number, path in enumerate(paths):
        if not path.exists():
            found = pl.read_json(first)
            factors = np.random.default_rng(number).lognormal(0, 0.3, found.height)
            found.with_columns((pl.col("score") * factors).clip(0, 1).round(5)).write_json(path)
    return truth, *map(str, paths)


def hitmiss_rank(truth, *models):
    from hitmiss.cli.app import main

    def work():
        with contextlib.suppress(SystemExit):
            main(["rank", "detection", truth, *models, "--json"])

    return work


def one_comparison(truth, first, second, *_, is_read=False):
    import hitmiss

    detection, compare = hitmiss.detection, hitmiss.compare
    if is_read:
        results = [detection(truth, path) for path in (first, second)]
        return lambda: [compare(*results).difference]
    return lambda: [compare(detection(truth, first), detection(truth, second)).difference]


JOBS["compare"] = Job(
    "A paired comparison of mAP on 500,000 predictions, for 1,000 resamples (hotcoco: 50, times 20)",
    two_models,
    {"hitmiss": hitmiss_compare, "hotcoco": hotcoco_compare},
    scaled={"hotcoco": 20},
)
PAIRS = {"one pair, from files": one_comparison, "one pair, evaluated already": partial(one_comparison, is_read=True)}
JOBS["rank"] = Job(
    "Ranking 20 detectors of 500,000 predictions each from their files, with 1,000 resamples",
    twenty_models,
    {"hitmiss": hitmiss_rank, **PAIRS},
    floors=("hitmiss", *PAIRS),
)
JOBS["stand-in"] = Job(
    "The first workload, from COCO(path) to summarize()",
    partial(coco_files, "coco"),
    {
        "hitmiss": partial(like_pycocotools, STAND_IN, STAND_IN, "COCOeval"),
        **{name: PEERS[name] for name in ("hotcoco", "ultrafast-pycocotools")},
    },
)
JOBS["stand-in-batches"] = Job(
    "The first workload, an image at a time, by the calls of torchvision's evaluator",
    partial(coco_files, "coco"),
    {
        "hitmiss": partial(image_by_image, STAND_IN, STAND_IN),
        "pycocotools": partial(image_by_image, "pycocotools.coco", "pycocotools.cocoeval"),
    },
    slow=("pycocotools",),
)
MASK_TOOLS = {
    "hitmiss": partial(hitmiss, geometry="mask"),
    **{name: partial(PEERS[name], kind="segm") for name in ("hotcoco", "ultrafast-pycocotools")},
}
JOBS["masks"] = Job(
    "Masks from files: 5,000 images, polygon truth, 120,000 RLE predictions",
    partial(coco_files, "masks", mask_documents),
    MASK_TOOLS,
)
JOBS["masks-crowded"] = Job(
    "The same, with nearly every prediction near an object",
    partial(coco_files, "masks-crowded", partial(mask_documents, crowded=True)),
    MASK_TOOLS,
)
JOBS["rotated"] = Job(
    "Rotated boxes from files: 5,000 images, 80 classes, 500,000 predictions",
    lambda: (coco_files("coco"), coco_files("rotated", rotated_documents))[1],
    {
        "hitmiss": hitmiss,
        "hotcoco": partial(PEERS["hotcoco"], kind="obb"),
        "hitmiss, upright boxes": lambda *_: hitmiss(*coco_files("coco")),
    },
    floors=("hitmiss, upright boxes",),
)
