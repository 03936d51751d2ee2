"""What can go wrong between a controller and the service."""

from collections.abc import Sequence
from typing import Any


class GuardbandError(Exception):
    pass


class Refused(GuardbandError):
    """The service refused the request. Sending it again won't help."""

    def __init__(self, status: int, detail: object) -> None:
        super().__init__(f"{status}: {detail}")
        self.status, self.detail = status, detail


class Unavailable(GuardbandError):
    """No answer came before the retries ran out. The request may or may not have been applied."""

    # The decision requests concerned, with their ids. Within the retry window it is safe to give
    # them to the route's batch method.
    requests: Sequence[dict[str, Any]] = ()
