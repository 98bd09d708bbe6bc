"""Lists the public interface, a fact on each line. To pin additions: python tests/interface/surface.py"""

import contextlib
import inspect
import io
import json
import warnings
from collections.abc import Mapping
from pathlib import Path

import hitmiss as hm
from hitmiss.cli.app import HITMISS, command_at, main
from hitmiss.integrations import coco, huggingface, sklearn, torch

PINNED = Path(__file__).with_name("pinned.txt")
EXAMPLES = Path(__file__).parents[2] / "examples"
PLATES = EXAMPLES / "plates_truth.json", EXAMPLES / "plates_predictions.json"
CANCER = "classification", EXAMPLES / "breast_cancer.csv", "--truth", "diagnosis", "--positive", "malignant"
TWO_MODELS = "--score", "logistic", "--baseline", "naive_bayes", "--by", "nucleus_size"
EVERYTHING = "--intervals", "--errors", "--calibration", "--resamples", "32"
COMMANDS = {
    "binary": (*CANCER, *EVERYTHING, *TWO_MODELS, "--threshold", "f1", "--max-fpr", "0.1", "--require", "f1>0"),
    "multiclass": ("classification", EXAMPLES / "digits.csv", "--one-vs-one", *EVERYTHING),
    "multilabel": ("classification", Path(__file__).with_name("labels.csv"), "--threshold", "f1", "--per-class"),
    "detection": ("detection", *PLATES, *EVERYTHING, "--threshold", "f1", "--by", "width"),
    "folds": (*CANCER, "--score", "logistic", "--fold", "nucleus_size"),
    "rank": ("rank", *CANCER, "--models", "logistic,naive_bayes", "--by", "nucleus_size", "--resamples", "32"),
    "explain": ("explain", *PLATES, "--from", "voc12", "--to", "coco"),
    "protocols": ("explain", *PLATES),
}
# Objects whose keys are the user's names, or metrics that are listed elsewhere.
KEYED_BY_NAME = {"classes", "intervals", "comparison", "values", "threshold", "models", "folds"}


def signature(name, function):
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    shown = [one.replace(annotation=one.empty) for one in parameters]
    in_order = [one for one in shown if one.kind < one.KEYWORD_ONLY]
    yield f"{name}()"
    yield from (f"{name}() argument {place}: {one}" for place, one in enumerate(in_order, 1))
    yield from (f"{name}() keyword: {one}" for one in shown if one not in in_order)


def members(one):
    inherited = dir(next((kind for kind in (tuple, dict, Mapping) if isinstance(one, kind)), object))
    for name in sorted({name for name in dir(one) if name[0] != "_"} - set(inherited)):
        member, title = getattr(type(one), name, None), f"{type(one).__name__}.{name}"
        yield from signature(title, member) if inspect.isfunction(member) else [title]


def detection_errors():
    """With an entry in every list."""
    found = {"boxes": [[50, 50, 60, 60], [0, 0, 9, 9]], "labels": [1, 2], "scores": [0.9, 0.8]}
    return hm.errors(hm.detection([{"boxes": [[0, 0, 9, 9]], "labels": [1]}], [found]), threshold=0.5)


def returned_objects():
    binary, plates = hm.binary([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1]), hm.detection(*PLATES)
    multiclass, steps = hm.multiclass([0, 1], predicted=[1, 0]), hm.explain(*PLATES, "voc12", "coco")
    errors = detection_errors()
    yield from (binary, multiclass, hm.multilabel([[0, 1]], [[0.1, 0.9]]), plates, plates.classes["number plate"])
    yield from (binary.roc, binary.pr, binary.confusion, binary.at(0.5), plates.at(0.5), plates.findings[0])
    yield from (binary.calibration(), binary.calibration().reliability, hm.protocol())
    yield from (hm.interval(binary), hm.compare(binary, binary), hm.choose_threshold(binary))
    yield from (errors, errors.kinds["missed"], errors.worst_images[0], errors.missing_labels[0])
    yield from (hm.errors(multiclass), hm.errors(multiclass).mistakes[0], hm.errors(multiclass).confusions[0])
    study = hm.study(binary, require="recall>0")
    yield from (study, study.gates[0])
    board = hm.rank([binary, binary])
    yield from (board, board.best, board.models["Model 1"], hm.slices(binary, [0, 0, 1, 1]))
    yield from (steps, steps.steps[0], hm.explain(*PLATES))
    yield from (hm.BinaryTally(), hm.MulticlassTally(), hm.MultilabelTally(), hm.DetectionTally(), coco.COCOeval())


def library():
    yield from (f"hitmiss.{name}" for name in hm.__all__)
    called = {
        name: one for name in hm.__all__ if inspect.isfunction(one := getattr(hm, name)) or name.endswith("Tally")
    }
    called |= {f"plot.{name}": getattr(hm.plot, name) for name in hm.plot.__all__}
    called |= {"Confusion": hm.Confusion, "integrations.coco.COCOeval": coco.COCOeval}
    called |= {"integrations.coco.COCO": coco.COCO, "integrations.coco.install": coco.install}
    called |= {
        f"integrations.huggingface.{name}": getattr(huggingface, name)
        for name in ("classification_metrics", "detection_metrics")
    }
    called |= {f"integrations.coco.mask.{name}": getattr(coco.mask, name) for name in coco.mask.__all__}
    called |= {"integrations.sklearn.scorer": sklearn.scorer, "integrations.torch.gather": torch.gather}
    for name, function in called.items():
        yield from signature(f"hitmiss.{name}", function)
    for one in returned_objects():
        yield from members(one)
    yield from (f"outcomes column: {name}" for name in hm.detection(*PLATES).outcomes().columns)


def options(entry=HITMISS, name="hitmiss"):
    if isinstance(entry, str):
        yield from (f"{name} {flag}" for flag in command_at(entry).flags)
        return
    for word, one in entry.commands.items():
        yield from options(one, f"{name} {word}")


def json_keys(path, value):
    if isinstance(value, list):
        yield from (line for entry in value for line in json_keys(f"{path}[]", entry))
    for key, entry in value.items() if isinstance(value, dict) else ():
        parents = path.split(".")
        own = f"{path}.{'*' if parents[-1] in KEYED_BY_NAME or 'slices' in parents[-2:] else key}"
        yield own
        yield from () if "slices" in parents and key == "metrics" else json_keys(own, entry)


def printed_json():
    yield from json_keys("JSON detection.errors", detection_errors().to_dict())
    for name, arguments in COMMANDS.items():
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
            main([*map(str, arguments), "--json"])
        yield from json_keys(f"JSON {name}", json.loads(printed.getvalue()))


def surface():
    with warnings.catch_warnings(action="ignore", category=hm.FindingWarning):
        return {*library(), *options(), *printed_json()}


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted({*PINNED.read_text().splitlines(), *surface()})))
