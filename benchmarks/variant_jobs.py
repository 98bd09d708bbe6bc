"""The first detection workload in other sizes, spellings and formats."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from detection_jobs import FLOOR, PEERS, hitmiss
from job import Job
from workloads import DATA, HEIGHT, WIDTH, coco_documents, coco_files, records, scene

BIN = Path(sys.executable).parent
EXAMPLES = Path(__file__).parents[1] / "examples"
TWO_PEERS = {name: PEERS[name] for name in ("hotcoco", "ultrafast-pycocotools")}


def files_job(title, name, make, peers=PEERS, **layout):
    return Job(
        title,
        partial(coco_files, name, make, **layout),
        {"hitmiss": hitmiss, **peers, **FLOOR},
        slow=("vernier",),
        floors=tuple(FLOOR),
    )


def changed(change):
    def make():
        truth, predictions = coco_documents()
        return change(truth, predictions)

    return make


def shuffled(truth, predictions):
    return truth, [predictions[place] for place in np.random.default_rng(0).permutation(len(predictions))]


def tied(truth, predictions):
    return truth, [one | {"score": round(one["score"], 2)} for one in predictions]


def text_ids(truth, predictions):
    for key, entries in (("id", truth["images"]), ("image_id", truth["annotations"]), ("image_id", predictions)):
        for one in entries:
            one[key] = f"image-{one[key]:06}"
    return truth, predictions


def batches():
    """Lists of 16 images, each a pair of dicts of arrays, as a training loop has them."""
    objects, predictions = scene()
    sides = []
    for columns, names in ((objects, {"iscrowd": "iscrowd"}), (predictions, {"score": "scores"})):
        cuts = np.searchsorted(columns["image_id"], np.arange(2, 5001))
        parts = {
            name: np.split(columns[key], cuts)
            for key, name in {"bbox": "boxes", "category_id": "labels", **names}.items()
        }
        sides.append(
            [{"image_id": image + 1} | {name: own[image] for name, own in parts.items()} for image in range(5000)]
        )
    return ([(sides[0][first : first + 16], sides[1][first : first + 16]) for first in range(0, 5000, 16)],)


def hitmiss_tally(data):
    from hitmiss import DetectionTally

    def work():
        tally = DetectionTally(boxes="xywh")
        for truth, predictions in data:
            tally.update(truth=truth, predictions=predictions)
        return tally.compute().metrics.values()

    return work


def as_annotations(truth, first_id):
    columns = {"image_id": np.concatenate([np.full(len(one["labels"]), one["image_id"]) for one in truth])}
    columns |= {
        key: np.concatenate([one[name] for one in truth])
        for key, name in (("category_id", "labels"), ("bbox", "boxes"), ("iscrowd", "iscrowd"))
    }
    return records(
        columns | {"area": columns["bbox"][:, 2:].prod(axis=1), "id": first_id + np.arange(len(columns["bbox"]))}
    )


def as_matrix(found):
    return np.vstack(
        [
            np.column_stack([np.full(len(one["scores"]), one["image_id"]), one["boxes"], one["scores"], one["labels"]])
            for one in found
        ]
    )


def hotcoco_streaming(data, beforehand=False):
    """It reads dicts and a matrix fastest. Making those from the arrays is timed, unless it is done `beforehand`."""
    from hotcoco import StreamingEval

    batches = (
        ([{"id": one["image_id"]} for one in truth], as_annotations(truth, 1 + 10_000 * place), as_matrix(found))
        for place, (truth, found) in enumerate(data)
    )
    ready = list(batches) if beforehand else batches

    def work():
        streaming = StreamingEval([{"id": key, "name": str(key)} for key in range(1, 81)], iou_type="bbox")
        for batch in ready:
            streaming.update(*batch)
        run = streaming.finalize()
        run.accumulate()
        run.summarize()
        return run.stats

    return work


def command(*words):
    def prepare(*paths):
        arguments = [str(BIN / words[0]), *(word.format(*paths, out=DATA) for word in words[1:])]
        return lambda: subprocess.run(arguments, check=True, capture_output=True).returncode or None

    return prepare


def script(code):
    """`code` leaves the twelve numbers in `stats`."""

    def prepare(*paths):
        arguments = [sys.executable, "-c", f"import sys; t, p = sys.argv[1:]; {code}; print(*stats)", *paths]
        return lambda: subprocess.run(arguments, check=True, capture_output=True).stdout.splitlines()[-1].split()

    return prepare


LIKE_PYCOCOTOOLS = (
    "from {} import COCO, COCOeval; c = COCO(t); e = COCOeval(c, c.loadRes(p), 'bbox'); "
    "e.evaluate(); e.accumulate(); e.summarize(); stats = e.stats[:12]"
)
SCRIPTS = {name: LIKE_PYCOCOTOOLS.format(name.replace("-", "_")) for name in TWO_PEERS}


def twelve_numbers_of_command(*paths):
    arguments = [BIN / "hitmiss", "detection", *paths, "--json"]
    return lambda: json.loads(subprocess.run(arguments, check=True, capture_output=True).stdout)["metrics"].values()


def other_formats():
    """Truth and predictions as VOC, YOLO and CSV."""
    root = DATA / "formats"
    if not (root / "found.csv").exists():
        truth, predictions = coco_documents()
        files = {
            f"{folder}/{image:012}.{suffix}": []
            for folder, suffix in (("xml", "xml"), ("labels", "txt"))
            for image in range(1, 5001)
        }
        for one in (*truth["annotations"], *predictions):
            (x, y, w, h), stem, label, score = (
                one["bbox"],
                f"{one['image_id']:012}",
                one["category_id"],
                one.get("score", ""),
            )
            fractions = (
                f"{label} {(x + w / 2) / WIDTH:.6f} {(y + h / 2) / HEIGHT:.6f} {w / WIDTH:.6f} {h / HEIGHT:.6f} {score}"
            )
            corners = {"xmin": x, "ymin": y, "xmax": round(x + w, 2), "ymax": round(y + h, 2)}
            files.setdefault(f"{'labels' if score == '' else 'yolo'}/{stem}.txt", []).append(fractions)
            table = files.setdefault(
                "truth.csv" if score == "" else "found.csv", ["image,label,xmin,ymin,xmax,ymax,score"]
            )
            table.append(",".join(map(str, (stem, label, *corners.values(), score))))
            if score == "":
                box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in corners.items())
                files[f"xml/{stem}.xml"].append(f"<object><name>c{label}</name><bndbox>{box}</bndbox></object>")
            else:
                files.setdefault(f"voc/comp4_det_test_c{label}.txt", []).append(
                    " ".join(map(str, (stem, score, *corners.values())))
                )
        for name, lines in sorted(files.items(), key=lambda item: item[0] == "found.csv"):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(
                ("<annotation>{}</annotation>" if name.endswith("xml") else "{}\n").format("\n".join(lines))
            )
    return (root,)


def of_format(truth, predictions, **options):
    def prepare(root):
        import polars  # noqa: F401

        return hitmiss(root / truth, root / predictions, **options)

    return prepare


def of_variant(name, make, **layout):
    return lambda root: hitmiss(*coco_files(name, make, **layout))


def point_tables():
    """As many findings and marks as LUNA16 has, as points and as boxes."""
    import polars as pl

    (root := DATA / "points").mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    scans, places = rng.integers(0, 888, 53_000), rng.uniform(0, 300, (53_000, 3))
    for name, rows in (("truth", slice(1200)), ("excluded", slice(1200, 36_000)), ("found", slice(None))):
        x, y, z = (places[rows] + rng.normal(size=places[rows].shape)).T
        last = {"probability": rng.random(len(x))} if name == "found" else {"diameter_mm": 8}
        table = pl.DataFrame({"seriesuid": [f"1.3.6.1.4.1.14519.{scan:046}" for scan in scans[rows]], "x": x, "y": y})
        table.with_columns(z=z, **last).write_csv(root / f"{name}.csv")
        table.with_columns(w=8, h=8, **last).rename({"seriesuid": "image"}).write_csv(root / f"{name}_boxes.csv")
    pl.read_csv(root / "[te]*_boxes.csv").drop("diameter_mm").write_csv(root / "all_boxes.csv")
    return (root,)


POINTS = {
    "hitmiss": of_format("truth.csv", "found.csv", protocol="luna16", excluded=DATA / "points/excluded.csv"),
    "hitmiss, as boxes": of_format("all_boxes.csv", "found_boxes.csv"),
}
VARIANTS = {
    "unsorted predictions": ("shuffled", changed(shuffled), {}),
    "17-digit floats": ("digits", partial(coco_documents, digits=False), {}),
    "indented JSON": ("indented", coco_documents, {"indent": 2}),
    "other key order": ("sorted-keys", coco_documents, {"sort_keys": True}),
    "text ids": ("text-ids", changed(text_ids), {}),
    "scores with two decimals": ("tied", changed(tied), {}),
}


def all_variants():
    for name, make, layout in VARIANTS.values():
        coco_files(name, make, **layout)
    return other_formats()


OTHERS = {
    **{title: of_variant(name, make, **layout) for title, (name, make, layout) in VARIANTS.items()},
    "VOC XML and result files": of_format("xml", "voc"),
    "YOLO folders": of_format("labels", "yolo", image_size=(WIDTH, HEIGHT)),
    "CSV tables": of_format("truth.csv", "found.csv", unknown_images="background"),
}
COMMANDS = {
    "hitmiss": command("hitmiss", "detection", "{0}", "{1}"),
    "hotcoco's coco eval": command("coco", "eval", "--gt", "{0}", "--dt", "{1}"),
    "hitmiss --report": command("hitmiss", "detection", "{0}", "{1}", "--report", "{out}/detection.html"),
}

CROWDED = partial(coco_documents, crowded=True)
WHOLE = {"hitmiss": twelve_numbers_of_command, **{name: script(SCRIPTS[name]) for name in TWO_PEERS}}
TINY = {
    "hitmiss": command("hitmiss", "detection", "{0}/plates_truth.json", "{0}/plates_predictions.json"),
    "hitmiss classification": command("hitmiss", "classification", "{0}/digits.csv"),
    "hitmiss --help": command("hitmiss", "detection", "--help"),
    "import numpy": command("python", "-c", "import numpy"),
}

JOBS = {
    "points": Job("888 scans, 36,000 findings and 53,000 marks", point_tables, POINTS, floors=tuple(POINTS)),
    "crowded": files_job("The first workload, with six predictions near each object", "crowded", CROWDED, TWO_PEERS),
    "large-crowded": files_job("Ten times that", "large-crowded", partial(CROWDED, 50_000, 365), TWO_PEERS),
    "large": files_job(
        "Ten times that: 50,000 images, 365 classes", "large", partial(coco_documents, 50_000, 365), TWO_PEERS
    ),
    "dense": files_job(
        "Dense: 1,000 images of one class, 150 objects and 300 predictions each",
        "dense",
        partial(coco_documents, 1000, 1, objects_per_image=150, per_image=300, largest=40),
    ),
    "batches": Job(
        "The first workload from arrays, in batches of 16 images",
        batches,
        {
            "hitmiss": hitmiss_tally,
            "hotcoco": hotcoco_streaming,
            "hotcoco, input converted beforehand": partial(hotcoco_streaming, beforehand=True),
        },
    ),
    "command": Job(
        "The first workload as a whole command, beside a script around each peer",
        partial(coco_files, "coco"),
        WHOLE,
        in_process=False,
    ),
    "command-crowded": Job("The same, crowded", partial(coco_files, "crowded", CROWDED), WHOLE, in_process=False),
    "report": Job(
        "The first workload, by other commands",
        partial(coco_files, "coco"),
        COMMANDS,
        floors=tuple(COMMANDS),
        in_process=False,
    ),
    "tiny": Job("The command on a tiny input", lambda: (EXAMPLES,), TINY, floors=tuple(TINY), in_process=False),
    "variants": Job(
        "hitmiss on the first workload, written in other ways",
        all_variants,
        {"hitmiss": of_variant("coco", coco_documents), **OTHERS},
        floors=tuple(OTHERS),
    ),
}
