"""Failures that are explained to a person or a model. Any other exception is a bug in mms."""


class MmsError(Exception):
    """A failure whose message names the cause and is fit to show as it is."""

    def __init__(self, *message: object, **problem: object) -> None:
        """`problem` is a `code` and its particulars, for a program that words the failure anew."""
        super().__init__(*message)
        self.problem = problem


class InvalidRequest(MmsError):
    """The caller asked for something that cannot be done, and can mend the request."""


class NotFound(InvalidRequest):
    """The caller named something that does not exist."""


class StorageError(MmsError):
    """A file cannot be read or written: it is damaged, foreign, locked, or the disk is full."""


class UsageError(MmsError):
    """A flag or variable has a bad value."""
