"""The exception that commands report as a one-line message, without a traceback."""


class ClaimgraphError(Exception):
    """An error that the user can fix. The message states the cause."""
