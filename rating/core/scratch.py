"""Folders for temporary files that need a name. A nameless file needs none: it vanishes even after a kill."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".ratebook-scratch-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[str]:
    """A folder that is removed afterwards or, if its process is killed, by the next one that needs such a folder."""
    remove_abandoned_scratch(parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder, _locked(folder):
        yield folder


def remove_abandoned_scratch(parent: Path | None = None) -> None:
    for folder in Path(parent or tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is in use, or another user's.
            # An empty one may be so new that it is not locked yet.
            if any(folder.iterdir()):
                with _locked(folder):
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: str | Path) -> Iterator[None]:
    """Locks the folder to show that it is in use. The system lifts the lock if the process dies."""
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)
