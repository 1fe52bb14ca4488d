"""Keeping Python's cycle collector away from bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that holds a whole table. Its rows make no cycles, and walking them would add a sixth to its time."""
    if not gc.isenabled():
        yield  # Whoever paused it resumes it. If that is another thread, a second pause could come too late and last.
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
