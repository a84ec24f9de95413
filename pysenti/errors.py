"""The one error that users are meant to see."""


class PysentiError(Exception):
    """Something a user can mend. The message names the file and the cause; commands print it alone."""
