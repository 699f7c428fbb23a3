"""What mutatis raises when the input is at fault, and not the program."""


class MutatisError(Exception):
    """Bad input or settings. The commands print the message alone, with no traceback."""


class MutatisWarning(UserWarning):
    """A result was given, but it may not mean what it seems to."""
