"""The one exception that means "the input is at fault, not the program"."""


class MutatisError(Exception):
    """Bad input or settings. The commands print the message alone, with no traceback."""
