"""Thresholds as the caller gives them: one, or one for each class."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from hitmiss.core.arrays import Array, ArrayLike, Mask, Scores, as_mapping, common_type, to_numpy
from hitmiss.core.errors import InputError
from hitmiss.core.wording import counted, exact, listing, quoted

Threshold: TypeAlias = float | tuple[float, ...]


def in_score_type(thresholds: ArrayLike, score_type: str) -> Array:
    """Rounds thresholds as the scores were rounded, so that a float32 score of 0.7 reaches 0.7."""
    given = np.asarray(thresholds)
    if given.dtype.kind not in "iuf" or np.isnan(given).any():
        hint = " To choose one by a rule, use choose_threshold(result, rule)." if given.dtype.kind == "U" else ""
        raise InputError(f"A threshold must be a number, not {quoted(thresholds)}.{hint}")
    if score_type == "float64":
        return given
    with np.errstate(over="ignore"):
        if score_type != "bfloat16":
            return given.astype(score_type).astype(np.float32)
        bits = given.astype(np.float32).view(np.uint32)
        nearest_even = (bits + np.uint32(0x7FFF) + (bits >> 16 & 1)) & np.uint32(0xFFFF0000)
        return np.asarray(nearest_even, np.uint32).view(np.float32)


def reaching(scores: Scores, threshold: Threshold) -> Mask:
    reached: Mask = scores.values >= in_score_type(threshold, scores.score_type)
    return reached


def one_threshold(threshold: ArrayLike) -> float:
    given = in_score_type(to_numpy(threshold, "threshold"), "float64")
    if given.size != 1:
        raise InputError(f"Expected one threshold, but got {given.size}.")
    return float(given.item())


def check_class_thresholds(threshold: ArrayLike, classes: Sequence[str]) -> Threshold:
    """Takes a number, a number for each class in order, or a mapping from class to number."""
    if (named := as_mapping(threshold)) is not None:
        by_name = {str(name): value for name, value in named.items()}
        if unmatched := sorted(by_name.keys() ^ set(classes)):
            raise InputError(f"The thresholds must name every class and no other; check {listing(unmatched)}.")
        threshold = [by_name[name] for name in classes]
    given = in_score_type(to_numpy(threshold, "threshold"), "float64")
    if given.ndim == 0:
        return float(given)
    if given.shape != (len(classes),):
        raise InputError(
            f"Got {counted(given.size, 'threshold')} for {counted(len(classes), 'class')} ({listing(classes)}). "
            "Give one, or one for each."
        )
    return tuple(map(float, given))


def threshold_text(threshold: Threshold | None) -> str:
    return "none" if threshold is None else ",".join(map(exact, np.ravel(threshold).tolist()))


def widened(scores: Scores) -> Array:
    """As float64, each the shortest decimal that rounds to it, so that a float32 score of 0.7 still reaches 0.7."""
    if scores.score_type == "float64":
        return scores.values
    values = scores.values.astype(np.float64)
    flat = values.reshape(-1)
    waiting = np.flatnonzero(np.isfinite(flat) & (flat != 0))
    for digits in range(9):
        scale = 10.0 ** (digits - np.floor(np.log10(np.abs(flat[waiting]))))
        short = np.round(flat[waiting] * scale) / scale
        fits = in_score_type(short, scores.score_type) == flat[waiting]
        flat[waiting[fits]] = short[fits]
        waiting = waiting[~fits]
    return values


def joined_scores(parts: Sequence[Scores]) -> Array:
    """Where the parts differ in type, each score still reaches the thresholds that it reached in its own."""
    is_mixed = len({part.score_type for part in parts if part.values.size}) > 1
    if not is_mixed:
        return np.concatenate([part.values for part in parts])
    return np.concatenate(
        list(map(widened, parts)), dtype=common_type(part.score_type for part in parts if part.values.size)
    )


def shortest_above(score: float, below: float, least_digits: int = 1) -> float:
    """The number with the fewest digits that is above `below` and at most `score`."""
    from decimal import ROUND_FLOOR, Decimal

    whole = Decimal(repr(score))
    for digits in range(least_digits, 17):
        short = float(whole.quantize(Decimal(1).scaleb(whole.adjusted() - digits + 1), ROUND_FLOOR))
        if short > below:
            return short
    return score
