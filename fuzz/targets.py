"""What is fuzzed. Each target takes a random generator, and says whether its input was read or refused."""

import atexit
import json
import tempfile
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from random import Random
from unittest import mock

import inputs
import numpy as np

import hitmiss as hm
from hitmiss import _native
from hitmiss.core import threads
from hitmiss.integrations.coco import COCO, COCOeval
from hitmiss.readers.detection_options import reading_options
from hitmiss.readers.formats import coco_records, text_rows

FOLDER = tempfile.TemporaryDirectory()
atexit.register(FOLDER.cleanup)
GEOMETRIES = list(inputs.SHAPE_KEYS)


def any_piece(random):
    """A piece may start and stop anywhere."""
    geometry, predictions = random.choice(GEOMETRIES), random.random() < 0.5
    text, read = inputs.as_file(random, inputs.records(random, geometry, predictions))[1:], False
    for _ in range(40):
        piece = inputs.damaged(random, text)[random.choice([0, 0, random.randrange(len(text) + 1)]) :]
        columns, *_, problem, _ = _native.read_coco_records(piece, predictions, inputs.SHAPE_KEYS[geometry])
        assert len(columns[3]) == 4 * len(columns[0])
        read |= not problem
    return "read" if read else "refused"


def _in_pieces(text, wanted, size):
    try:
        with mock.patch.object(coco_records, "PIECE_BYTES", size):
            read = coco_records.read_records(text, 1, wanted, "record")
    except hm.InputError as error:
        return str(error)
    ids = [[keyed.values[code] for code in keyed.codes] for keyed in map(read.keyed, read[:3])]
    return (
        ids,
        read.end,
        [part.tobytes() for part in (read.boxes, read.values, read.flags, read.angles, *(read.outlines or ()))],
    )


def pieces_equal_the_whole(random):
    """And where Python's parser reads the same text, the boxes are the same to the bit."""
    geometry = random.choice(GEOMETRIES)
    wanted = coco_records.Wanted("file", random.random() < 0.5, reading_options(geometry=geometry))
    text = b"[" + inputs.as_file(random, inputs.records(random, geometry, wanted.predictions))[1:]
    whole = _in_pieces(text, wanted, len(text))
    pieces = _in_pieces(text, wanted, random.randrange(20, 600))
    # Text after the list is the caller's to refuse, but a piece that reaches into it may do so first.
    assert pieces == whole or (isinstance(whole, str) and isinstance(pieces, tuple) and text[pieces[1] :].strip())
    try:
        boxes = np.array([one["bbox"] for one in json.loads(text)], np.float64).reshape(-1, 4)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return "refused" if isinstance(whole, str) else "read"
    if isinstance(whole, str):
        return "refused"
    assert np.array_equal(np.frombuffer(whole[2][0]).reshape(-1, 4), boxes, equal_nan=True) or not boxes.size
    return "read"


def alike_records(random):
    """A first record with a key of no meaning turns the shortcut off, and must change nothing else."""
    predictions, read = random.random() < 0.5, False
    text = inputs.alike_records(random, predictions)[1:]
    for _ in range(10):
        piece = text[:20] + inputs.damaged(random, text[20:])
        fast, plain = (
            _native.read_coco_records(one, predictions, "bbox") for one in (piece, piece.replace(b"{", b'{"x":0,', 1))
        )
        assert bool(fast[-2]) == bool(plain[-2])
        if not fast[-2]:
            assert [one.tobytes() for one in fast[0]] == [one.tobytes() for one in plain[0]]
            read = True
    return "read" if read else "refused"


def lines_of_numbers(random):
    """What the native reader takes, the one in Python reads the same."""
    texts = [inputs.lines(random) for _ in range(random.randrange(1, 4))]
    arguments = [f"{number}.txt" for number in range(len(texts))], texts, random.choice([4, 5])
    if (fast := text_rows._read_tidy(*arguments)) is None:
        return "refused"
    plain = text_rows._read_untidy(*arguments)
    assert fast.numbers.tobytes() == plain.numbers.tobytes()
    assert fast.counts.tolist() == plain.counts.tolist()
    for row in range(len(fast.counts)):
        told = [(repr(rows.heads.values[rows.heads.codes[row]]), rows.locate(row)) for rows in (fast, plain)]
        assert told[0] == told[1]
    return "read"


def _measured(text, height, width):
    pixels = np.empty(1)
    _native.measure_masks(text, np.array([0, len(text)]), np.array([height, width]), pixels, np.empty(4), 0, 1)
    return pixels[0]


def _side(random):
    return random.choice(inputs.WHOLE) if random.random() < 0.15 else random.randrange(1, 60)


def run_lengths(random):
    height, width = _side(random), _side(random)
    fits = height > 0 and 0 < height * width <= 2**31
    runs = inputs.runs(random, height * width if fits else 100)
    text = _native.compress_runs(np.array(runs))
    assert not fits or _measured(text, height, width) == sum(runs[1::2])
    for _ in range(30):
        odd = _native.compress_runs(np.array([random.choice([run, run, random.choice(inputs.WHOLE)]) for run in runs]))
        letters = bytes(random.randrange(48, 112) for _ in range(random.randrange(20)))
        for data in (odd.tobytes(), inputs.damaged(random, text.tobytes()), letters):
            assert not _measured(np.frombuffer(data, np.uint8).copy(), height, width) > height * width
    return "read" if fits else "refused"


def polygons(random):
    # Only the limit on passages bounds a huge polygon on a wide image, and reaching it takes seconds.
    height, width = _side(random), _side(random) if random.random() < 0.005 else random.randrange(1, 3000)
    lists = [inputs.polygon(random) for _ in range(random.randrange(1, 4))]
    points = [random.choice(inputs.REAL) if random.random() < 0.03 else point for one in lists for point in one]
    starts = np.cumsum([0, *map(len, lists)])
    try:
        text, lengths = _native.draw_polygons(
            np.array(points, np.float64), starts, np.array([0, len(lists)]), np.array([height, width]), 0, 1
        )
    except ValueError:
        return "refused"
    assert lengths[0] < 0 or 0 <= _measured(text, height, width) <= height * width
    return "read"


def _evaluate_files(random, as_file):
    geometry, paths = random.choice(GEOMETRIES), [Path(FOLDER.name, name) for name in ("truth.json", "found.json")]
    documents = inputs.dataset(random, geometry), inputs.records(random, geometry, predictions=True)
    for path, document in zip(paths, documents, strict=True):
        path.write_bytes(as_file(document))
    with mock.patch.object(coco_records, "PIECE_BYTES", random.randrange(20, 2000)):
        protocol = random.choice(["coco", "coco", "lvis", "openimages", "ultralytics", "voc07"])
        return hm.detection(*paths, geometry=geometry, protocol=protocol, threshold=0.5)


def whole_evaluation(random):
    """Nothing but a result or an InputError may come of it."""
    try:
        result = _evaluate_files(
            random, lambda one: inputs.as_file(random, one) if random.random() < 0.6 else json.dumps(one).encode()
        )
    except hm.InputError:
        return "refused"
    assert np.isnan(result.map) or 0 <= result.map <= 1 + 1e-12
    json.dumps(result.to_dict(), allow_nan=False)
    return "read"


def _evaluate_corners(random, overlap, oddity):
    """On a coarse grid, so that corners coincide and sides touch."""

    def corners():
        numbers = [random.choice(inputs.REAL) if random.random() < oddity else random.randrange(6) for _ in range(48)]
        return np.array(numbers, np.float64).reshape(6, 8)

    found = {"boxes": corners(), "scores": np.arange(6) / 6}
    return hm.detection([{"boxes": corners()}], [found], protocol=hm.protocol("coco", overlap=overlap, iou=0.01))


def quadrilaterals(random):
    try:
        result = _evaluate_corners(random, random.choice(["exact", "rectangle", "probiou"]), random.choice([0, 0.02]))
    except hm.InputError:
        return "refused"
    assert 0 <= result.map <= 1 + 1e-12
    return "read"


def _every_kind_of_work(random, rows):
    rng = np.random.default_rng(random.getrandbits(32))
    truth, scores = rng.random(rows) < 0.3, rng.random(rows).round(random.randrange(1, 9))
    results = [
        hm.binary(truth, scores),
        hm.binary(truth[:2000], scores[:2000].astype(np.float32), weights=scores[:2000]),
        hm.multiclass(rng.integers(0, 9, 300), rng.random((300, 9))),
        *(_evaluate_files(random, lambda one: json.dumps(one).encode()) for _ in range(6)),
    ]
    intervals = [
        hm.interval(result, key, resamples=200)
        for result, key in ((results[1], "f1"), (results[1], "average_precision"), (results[-1], "map"))
    ]
    return json.dumps([one.to_dict() for one in (*results, *intervals)])


def _through_the_stand_in():
    shape = {"image_id": 1, "category_id": 1, "segmentation": [[0, 0, 9, 0, 9, 9]], "bbox": [0, 0, 9, 9], "area": 40}
    objects = [shape | {"id": 1}, shape | {"id": 2, "iscrowd": 1}]
    truth = COCO()
    truth.dataset = {
        "images": [{"id": 1, "width": 16, "height": 12}],
        "categories": [{"id": 1}],
        "annotations": objects,
    }
    with redirect_stdout(None):
        truth.createIndex()
        run = COCOeval(truth, truth.loadRes([shape | {"score": score} for score in (0.2, 0.9, 0.5)]), "segm")
        run.evaluate()
        assert any(run.evalImgs)
        run.accumulate()


@contextmanager
def recording(kept=lambda arguments: arguments):
    """Collects the arguments of each call, by function. In the end every native function must have been called."""
    calls = {}

    def recorded(name, function):
        return lambda *arguments: (calls.setdefault(name, []).append(kept(arguments)), function(*arguments))[1]

    functions = {name: one for name, one in vars(_native).items() if callable(one) and not name.startswith("_")}
    with mock.patch.multiple(_native, **{name: recorded(name, one) for name, one in functions.items()}):
        yield calls
    assert calls.keys() == functions.keys(), functions.keys() - calls.keys()


def call_every_function(rows):
    with mock.patch.object(_native, "ranking_areas", wraps=_native.ranking_areas) as areas:
        _every_kind_of_work(Random(0), rows)
    _native.additive_areas(*areas.call_args_list[0].args)
    _through_the_stand_in()
    _native.halve_scores(np.arange(300.0), np.arange(300))
    _native.mask_edges(_native.compress_runs(np.arange(20)))
    _native.read_text_rows(["0 0.5 0.5 0.25 1e-3\n"], 0)
    for overlap in ("rectangle", "probiou"):
        _evaluate_corners(Random(0), overlap, 0)


@cache
def _recorded_calls():
    """Sound arguments for every native function."""
    with recording() as calls:
        call_every_function(rows=200)
    return calls


def _odd_argument(random, value, chance):
    if isinstance(value, tuple):
        return tuple(_odd_argument(random, one, chance) for one in value)
    if not isinstance(value, np.ndarray):
        return random.choice([0, 1, 2, 64, 65, 1000]) if type(value) is int and random.random() < chance else value
    array = value.reshape(-1).copy()
    if random.random() > chance:
        return array
    if array.size and random.random() < 0.6:
        odd = np.array(inputs.REAL if array.dtype.kind == "f" else inputs.WHOLE)
        with np.errstate(all="ignore"):
            for _ in range(random.choice([1, 1, 3, 50])):
                array[random.randrange(array.size)] = odd.astype(array.dtype)[random.randrange(len(odd))]
        return array
    unaligned = np.frombuffer(bytearray(b"\0" + array.tobytes()), array.dtype, offset=1)
    swapped = array.astype(array.dtype.newbyteorder())
    read_only = np.frombuffer(array.tobytes(), array.dtype)
    return random.choice([array[:0], array[:-1].copy(), array[::2], np.tile(array, 2), unaligned, swapped, read_only])


def odd_arrays(random):
    """The native functions themselves, with arrays that Python's checks would never let through."""
    name = random.choice(sorted(_recorded_calls()))
    arguments, read = random.choice(_recorded_calls()[name]), False
    for _ in range(5):
        try:
            getattr(_native, name)(*_odd_argument(random, arguments, 1.5 / len(arguments)))
            read = True
        except (ValueError, TypeError):
            pass
    return "read" if read else "refused"


def threads_change_nothing(random):
    state, outcomes = random.getstate(), []
    for count in (1, 4):
        random.setstate(state)
        hm.set_threads(count)
        with mock.patch.object(threads, "WORTH_SHARING", 1):
            outcomes.append(_every_kind_of_work(random, random.choice([1000, 600_000])))
    assert outcomes[0] == outcomes[1]
    return "read"


GENERATED = [
    any_piece,
    pieces_equal_the_whole,
    alike_records,
    lines_of_numbers,
    run_lengths,
    polygons,
    quadrilaterals,
    whole_evaluation,
]
SINGLE = [*GENERATED, odd_arrays]
THREADED = [threads_change_nothing]
