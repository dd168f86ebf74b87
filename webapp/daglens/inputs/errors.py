"""The error for input that is rejected before any file is resolved."""


class InputError(Exception):
    """The input cannot be read as a project. The message gives the reason and is shown to the user."""
