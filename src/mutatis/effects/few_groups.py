"""The warning that an interval rests on too few groups, with that interval's name."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mutatis.console import warn

FEW_GROUPS = 20
_MOST_NAMED = 3

_name = ContextVar("name", default="")
_found: ContextVar[dict[str, int] | None] = ContextVar("found", default=None)


def has_spread(groups: float) -> bool:
    """Whether so many groups give an interval at all. Every kind asks here, to warn alike."""
    if 0 < groups < FEW_GROUPS:
        name, found = _name.get(), _found.get()
        if found is None:
            _warn([name], int(groups))
        else:
            found[name] = min(int(groups), found.get(name, FEW_GROUPS))
    return groups > 1


@contextmanager
def interval_of(name: str) -> Iterator[None]:
    """Name the intervals that are worked out within. Nested names are joined as a key's parts."""
    token = _name.set(f"{_name.get()}/{name}".lstrip("/"))
    try:
        yield
    finally:
        _name.reset(token)


@contextmanager
def gathering_warnings() -> Iterator[None]:
    """Warn at the end, once for all the names that start alike."""
    if _found.get() is not None:  # an outer block will
        yield
        return
    found: dict[str, int] = {}
    token = _found.set(found)
    try:
        yield
    finally:
        _found.reset(token)
    for start in dict.fromkeys(name.partition("/")[0] for name in found):
        names = [name for name in found if name.partition("/")[0] == start]
        _warn(names, min(found[name] for name in names))


def _warn(names: list[str], groups: int) -> None:
    shown = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        shown += f" and {len(names) - _MOST_NAMED} more"
    subject = (
        f"the intervals of {shown} rest" if len(names) > 1 else f"the interval of {shown} rests"
    )
    consequence = "so the bounds are null" if groups == 1 else "too few to be reliable"
    warn(
        f"{subject if shown else 'an interval rests'} on fewer than {FEW_GROUPS} sentences or"
        f" groups (as few as {groups}), {consequence}"
    )
