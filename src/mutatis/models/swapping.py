"""Changes to a network that last for one `with` block."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import nn


@contextmanager
def swapped(module: nn.Module, method: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Replace a method of one module. Its hooks stay, and so does an earlier replacement."""
    attributes = vars(module)
    before = attributes.get(method)
    attributes[method] = replacement
    try:
        yield
    finally:
        del attributes[method]
        if before is not None:
            attributes[method] = before
