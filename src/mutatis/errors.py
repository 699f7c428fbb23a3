"""What mutatis raises when the input is at fault, and not the program."""


class MutatisError(Exception):
    """Bad input or settings. The commands print the message alone, with no traceback."""

    def _render_traceback_(self) -> list[str]:
        """So does a notebook."""
        return [f"{type(self).__name__}: {self}"]


class MutatisWarning(UserWarning):
    """A result was given, but it may not mean what it seems to."""
