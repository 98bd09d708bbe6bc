"""Signs that rows or images belong together, although they are resampled one by one."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from hitmiss.core.arrays import Column
from hitmiss.core.errors import InputError
from hitmiss.core.keys import Keyed
from hitmiss.core.wording import heading_key, quoted, said

_SOURCES = "video vid clip sequence seq scene patient subject participant speaker user customer slide recording session"
# These are just as often a class, or a column of something else.
_WITH_ID = "study case scan series exam person group document doc track"
_SUFFIX = "(id|uid|name|no|number|idx)"
_GROUPING = rf"({_SOURCES.replace(' ', '|')}){_SUFFIX}?|({_WITH_ID.replace(' ', '|')}){_SUFFIX}|환자(번호|id)?"


def repeats(distinct: int, count: int) -> bool:
    """Often enough to narrow an interval by a few per cent."""
    return distinct < 0.95 * count


def shared_field(headings: Iterable[str], column: Callable[[str], Column]) -> tuple[str, str]:
    """A heading such as `video_id` whose values repeat, and a sentence's start about it; or two empty texts."""
    for heading in (one for one in headings if isinstance(one, str) and re.fullmatch(_GROUPING, heading_key(one))):
        with suppress(InputError):
            keyed = column(heading).values
            if isinstance(keyed, Keyed) and len(keyed.values) > 1 and repeats(len(keyed.values), len(keyed.codes)):
                return heading, f"have only {len(keyed.values):,} different values of {quoted(heading)}"
    return "", ""


def dependence_text(count: int, noun: str, sign: str, how: str, advice: str = "") -> str:
    """`how` is the option that groups them, and `advice` may say more."""
    text = (
        f"The {count:,} {noun} {sign}, but count as independent, so intervals may be too narrow and p too small. "
        f"If those that share one belong together, give {advice or how}."
    )
    return said(text, "units-dependent", count=count, how=how)
