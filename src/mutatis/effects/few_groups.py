"""The warning that an interval rests on too few groups, with that interval's name."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mutatis.console import warn

FEW_GROUPS = 20
_MOST_NAMED = 5

_name = ContextVar("name", default="")
_found: ContextVar[dict[str, int] | None] = ContextVar("found", default=None)


def has_spread(groups: float) -> bool:
    """Whether so many groups give an interval at all. Every kind asks here, to warn alike."""
    if 0 < groups < FEW_GROUPS:
        name, found = _name.get(), _found.get()
        if found is None:
            _warn({name: int(groups)})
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
    """Warn once, at the end, of all the intervals within."""
    if _found.get() is not None:  # an outer block will
        yield
        return
    found: dict[str, int] = {}
    token = _found.set(found)
    try:
        yield
    finally:
        _found.reset(token)
    if found:
        _warn(found)


def _warn(found: dict[str, int]) -> None:
    """Of the names that start alike, the first stands for the rest."""
    alike: dict[str, list[str]] = {}
    for name in found:
        alike.setdefault(name.partition("/")[0], []).append(name)
    parts = []
    for first, *others in alike.values():
        more = f" and {len(others)} like it" if others else ""
        parts.append(
            f"{first or 'one with no name'}{more} ({min(found[x] for x in (first, *others))})"
        )
    if rest := parts[_MOST_NAMED:]:
        parts[_MOST_NAMED:] = [f"and {len(rest)} more kinds"]
    nulls = "; with one, the bounds are null" if 1 in found.values() else ""
    warn(
        f"these intervals rest on fewer than {FEW_GROUPS} sentences or groups, too few to be"
        f" reliable: {', '.join(parts)}{nulls}"
    )
