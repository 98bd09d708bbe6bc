"""Detection jobs, with each peer used in its fastest documented way."""

from functools import partial
from importlib import import_module
from pathlib import Path

from job import Job
from workloads import coco_files


def hitmiss(truth, predictions, **options):
    import hitmiss

    detection = hitmiss.detection
    return lambda: list(detection(truth, predictions, **options).metrics.values())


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


def vernier(truth, predictions):
    from vernier.instance import Bbox, Evaluator

    evaluator = Evaluator(Bbox(), parity_mode="strict")
    return lambda: evaluator.evaluate(Path(truth).read_bytes(), Path(predictions).read_bytes(), num_threads=0).stats


def scan_bytes(truth, predictions):
    def work():
        for path in (truth, predictions):
            with open(path, "rb", buffering=0) as file:
                while piece := file.read(1 << 19):
                    piece.count(b"{")

    return work


PEERS = {
    "hotcoco": partial(like_pycocotools, "hotcoco", "hotcoco", "COCOeval"),
    "ultrafast-pycocotools": partial(like_pycocotools, "ultrafast_pycocotools", "ultrafast_pycocotools", "COCOeval"),
    "vernier": vernier,
}
SLOW = {
    "pycocotools": partial(like_pycocotools, "pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
    "faster-coco-eval": partial(like_pycocotools, "faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
}
FLOOR = {"scanning the bytes": scan_bytes}

JOBS = {
    "coco": Job(
        "COCO files to twelve numbers: 5,000 images, 80 classes, 500,000 predictions",
        partial(coco_files, "coco"),
        {"hitmiss": hitmiss, **PEERS, **SLOW, **FLOOR},
        slow=tuple(SLOW),
        floors=tuple(FLOOR),
    ),
}
