"""The time and memory that one question may take."""

import time

from priory.runtime.settings import memory_limit

_AMPLE_BYTES = 4e8
_ENTRIES_A_SECOND = 4e5  # For the regions of one pass, which leaves time for some dozens.


class Allowance:
    """A clock that starts when it is made."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._end = seconds, time.monotonic() + seconds
        self.bytes = min(memory_limit(), _AMPLE_BYTES)

    @property
    def left(self) -> float:
        """The share of the time that is left, which may be negative."""
        return (self._end - time.monotonic()) / self.seconds

    @property
    def region_entries(self) -> float:
        """How many entries all the regions of mini-buckets may have."""
        return _ENTRIES_A_SECOND * self.seconds

    @property
    def region_room(self) -> float:
        """How many numbers mini-buckets may hold."""
        return 0.4 * self.bytes / 8

    def reserve(self, share: float) -> None:
        """Run over if need be, to have this share left: after compiling, for instance."""
        self._end = max(self._end, time.monotonic() + share * self.seconds)
