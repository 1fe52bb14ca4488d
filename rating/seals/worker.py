"""The worker's rounds of sealing."""

import logging
import time

from rating.seals.models import latest_checkpoint
from rating.seals.sealing import seal_older, seal_recent

_OLDER_SHARE = 0.005  # Of the time, at most, goes to counting all of history.
_OLDER_AT_LEAST_EVERY = 3600
logger = logging.getLogger("ratebook")


class Sealer:
    EVERY_SECONDS = 15

    def __init__(self) -> None:
        self._older_due, self._logged = 0.0, ""

    def __call__(self) -> None:
        seal_recent()
        if (start := time.monotonic()) >= self._older_due:
            seal_older()
            self._older_due = start + min((time.monotonic() - start) / _OLDER_SHARE, _OLDER_AT_LEAST_EVERY)
        if (head := latest_checkpoint()) and head.hash != self._logged:
            # A log that is shipped elsewhere then holds heads for `verify --head`.
            logger.info("History is sealed through %s, whose hash is %s", head, head.hash)
            self._logged = head.hash
