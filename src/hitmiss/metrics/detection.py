"""The metrics of a detector's ranking: AP and average recall, at some IoU, object size or cap."""

import re

from hitmiss.metrics.metric import Metric

_KEY = re.compile(r"(m?)(ap|ar|[pr]$)(\d*)(?:_(small|medium|large|rare|common|frequent|iou(\d+)))?")
_HELP = {
    "map": "Average precision averaged over classes and the protocol's IoUs; compare it only under the same protocol.",
    "mapN": "mAP when a hit must match its object by {n}%; rely on the level that your use demands.",
    "map_size": "mAP on objects of this size alone; use it to see which sizes the model struggles with.",
    "map_rare": "mAP of the classes that LVIS counts as rare; use it to judge the long tail.",
    "map_common": "mAP of the classes that LVIS counts as common; use it to judge the middle of the range.",
    "map_frequent": "mAP of the classes that LVIS counts as frequent; use it to judge the best-known classes.",
    "mp": "Ultralytics' P: the classes' mean precision at the confidence where their mean F1 is best on this data.",
    "mr": "Ultralytics' R: the classes' mean recall at the confidence where their mean F1 is best on this data.",
    "mar": "The share of objects found, averaged over classes and IoUs; it is the most that any threshold can reach.",
    "marN": "The share of objects found with a cap of {n} on predictions; "
    "rely on it when a later stage sorts them out.",
    "mar_iouN": "The share of objects found with a similarity of {n}%; "
    "rely on the level that matches how exact you must be.",
    "mar_size": "The share of objects of this size that are found at any score; use it to see what is never proposed.",
}


def detection_metric(key: str) -> Metric | None:
    """`ap50` is a class's, and `map50` its mean over the classes. The protocol decides which of them exist."""
    if not (found := _KEY.fullmatch(key)):
        return None
    mean, kind, number, scope, iou = found.groups()
    family = re.sub(r"_(small|medium|large)$", "_size", re.sub(r"\d+", "N", f"m{key.removeprefix('m')}"))
    title = f"{mean}{kind.upper()}{number}{f' {scope}' if scope else ''}"
    return Metric(
        key,
        f"{kind.upper()} at best F1" if kind in ("p", "r") else title,
        _HELP.get(family, ""),
        needs=("images",),
        of_ranking=key.removeprefix("m"),
        family=family,
        number=number or iou or "",
    )
