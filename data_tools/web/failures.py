"""Why something could not be had. The statuses are those of a manifest."""

from __future__ import annotations

OK = "ok"
DEAD = "dead"
PLACEHOLDER = "placeholder"
NOT_A_PHOTO = "not a photo"
TOO_LARGE = "too large"
REFUSED = "refused"
FAILED = "failed"
WEB_PAGE = "a web page"  # a cause of NOT_A_PHOTO


class Failure(Exception):
    """`cause` never has an address or a library's message in it, since those can hold a key."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(cause)
        self.status = status
        self.cause = cause


class Passing(Failure):
    """A failure that another try may get past."""

    def __init__(self, cause: str) -> None:
        super().__init__(FAILED, cause)


class RateLimited(Passing):
    """The host asks for fewer requests."""
