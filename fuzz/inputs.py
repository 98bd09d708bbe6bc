"""COCO documents, lines of numbers, runs and polygons that are nearly right."""

import json
import math

import numpy as np

from hitmiss import _native

HEIGHT, WIDTH = 12, 16
SHAPE_KEYS = {"box": "bbox", "mask": "segmentation", "keypoints": "keypoints"}
WHOLE = [0, 1, -1, 2, 31, 32, 255, 2**31 - 1, 2**31, 2**31 + 1, 2**32, 2**53 + 1, 2**62, 2**63 - 1, -(2**62), -(2**63)]
REAL = [0.5, -0.0, 0.1, 1e-320, 1e8, -1e8, 1e8 + 1, 1e39, 1e200, 1.7e308, -1.7e308, math.inf, -math.inf, math.nan]
TEXTS = ["", "7", "0.5", "개", '},{"image_id":1', "]", "\\", "\0", "\ud800", "oooooooooo", "a" * 300]
ODD = [*WHOLE, *REAL, *TEXTS, 2**64, 10**400, None, True, False, [], {}, [[]], [{"image_id": 1}, {"image_id": 2}]]
TOKENS = [
    *(bytes([letter]) for letter in b'[]{},:"\\ \n.-e09\0\xff\xc3'),
    b"[" * 1100,
    b'{"a":' * 1100,
    b"\\u",
    b"null",
]


def runs(random, pixels=HEIGHT * WIDTH):
    cuts = sorted(random.randrange(pixels + 1) for _ in range(random.randrange(12)))
    return np.diff([0, *cuts, pixels]).tolist()


def polygon(random):
    reach = random.choice([1, 1, 1, 10, 1e4])
    return [
        round(random.uniform(-0.2, 1.2) * WIDTH * reach, random.randrange(4)) for _ in range(2 * random.randrange(1, 9))
    ]


def segmentation(random):
    counts = runs(random)
    return random.choice(
        [
            [polygon(random) for _ in range(random.randrange(1, 4))],
            {"size": [HEIGHT, WIDTH], "counts": counts},
            {"counts": _native.compress_runs(np.array(counts)).tobytes().decode(), "size": [HEIGHT, WIDTH]},
        ]
    )


def records(random, geometry, predictions):
    keys, found = ["image_id", "category_id", "bbox", SHAPE_KEYS[geometry]], []
    keys += ["score"] if predictions else ["id", "area", "iscrowd"]
    random.shuffle(keys)
    for number in range(random.randrange(25)):
        record = {
            "image_id": random.randrange(1, 3),
            "category_id": random.randrange(1, 3),
            "bbox": [round(random.uniform(0, 9), random.randrange(9)) for _ in range(4)],
            "score": round(random.random(), random.randrange(1, 18)),
            "id": number + 1,
            "area": random.uniform(0, 1e4),
            "iscrowd": int(random.random() < 0.1),
            "segmentation": geometry == "mask" and segmentation(random),
            "keypoints": geometry == "keypoints" and [random.randrange(3) for _ in range(51)],
        }
        # What looks like a place to cut between two records.
        decoy = {"more": random.choice([[{keys[0]: 1}, {keys[0]: 2}], f'}}, {{"{keys[0]}"'])}
        found.append({key: record[key] for key in keys} | (decoy if random.random() < 0.03 else {}))
    return found


def number(random):
    value = random.uniform(-1, 9) * 10.0 ** random.choice([0, 0, 0, 2, 5, -4, 30, -320])
    return random.choice([value, round(value, random.randrange(8)), random.randrange(10 ** random.randrange(1, 21))])


def alike_records(random, predictions):
    """As a program writes them, and enough of them for the shortcut."""
    keys = ["image_id", "category_id", "bbox", *(["score"] if predictions else ["id", "area", "iscrowd"])]
    random.shuffle(keys)

    def value(key):
        if key == "bbox":
            return [number(random) for _ in range(4)]
        return number(random) if key in ("score", "area") else random.randrange(10 ** random.randrange(1, 19))

    listed = [{key: value(key) for key in keys} for _ in range(random.randrange(8, 40))]
    return json.dumps(listed, **random.choice([{}, {"separators": (",", ":")}, {"indent": 1}, {"indent": 24}])).encode()


def lines(random):
    """A word and then numbers on each, as in YOLO's files."""
    heads, count = random.choice([["0", "17", "1.0", "1e2", "-3"], ["007", "dog", "개", "nan"]]), random.randrange(4, 7)
    rows = [
        random.choice(" \t").join([random.choice(heads), *(str(number(random)) for _ in range(count))])
        for _ in range(random.randrange(6))
    ]
    data = random.choice(["\n", " \n\n"]).join(rows).encode()
    for _ in range(random.choice([0, 0, 1, 2])):
        data = damaged(random, data)
    return data.decode(errors="replace")


def dataset(random, geometry):
    parts = [
        ("images", [{"id": key, "file_name": f"{key}.jpg", "width": WIDTH, "height": HEIGHT} for key in (1, 2)]),
        ("categories", [{"id": key, "name": f"c{key}"} for key in (1, 2)]),
        ("annotations", records(random, geometry, predictions=False)),
    ]
    return dict(random.sample(parts, 3))


def with_odd_value(random, value):
    """One entry, at any depth, is replaced or removed."""
    if not (value and isinstance(value, list | dict)) or random.random() < 0.08:
        is_runs = isinstance(value, str) and len(value) > 5 and random.random() < 0.7
        return damaged(random, value.encode(errors="replace")).decode("latin-1") if is_runs else random.choice(ODD)
    changed = value.copy()
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed[key] = with_odd_value(random, value[key])
    if random.random() < 0.05:
        del changed[key]
    return changed


def damaged(random, data):
    """Some bytes are replaced, removed, repeated or cut off."""
    at, elsewhere = (random.randrange(len(data) + 1) for _ in range(2))
    added = random.choice([b"", random.choice(TOKENS), random.randbytes(1), data[elsewhere : elsewhere + 60]])
    return data[:at] + added + data[at + random.choice([0, 0, 1, 1, 1, 2, 30, len(data)]) :]


def as_file(random, document):
    for _ in range(random.choice([0, 0, 1, 1, 2, 5])):
        document = with_odd_value(random, document)
    data = json.dumps(document, **random.choice([{}, {"separators": (",", ":")}, {"indent": 1}])).encode()
    for _ in range(random.choice([0, 0, 0, 0, 1, 1, 2, 6])):
        data = damaged(random, data)
    return data
