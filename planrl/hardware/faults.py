"""The error that a stopped robot raises."""

INTERRUPTED = "Ctrl-C was pressed"


class Fault(RuntimeError):
    """The arm has been stopped. The message names the cause, in one line."""
