"""The error that a stopped robot raises."""


class Fault(RuntimeError):
    """The arm has been stopped. The message names the cause, in one line."""
