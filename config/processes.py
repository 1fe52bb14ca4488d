"""The processes of `ratebook serve`: granian and the job worker, started and stopped as one."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

_SUPERVISOR = "RATEBOOK_SUPERVISOR"
_POLL_SECONDS = 0.2
_RESTART_SECONDS = 2
_GRACE_SECONDS = 8


def is_supervised() -> bool:
    return bool(os.environ.get(_SUPERVISOR))


def die_with_parent() -> None:
    """Ends this process when its parent ends. A child would outlive a killed parent, and keep the port."""

    def watch() -> None:
        # The parent's id is passed in, because the parent may have been killed before this process could ask.
        if granian := multiprocessing.parent_process():
            granian.join()
        while not granian and os.getppid() == int(os.environ[_SUPERVISOR]):
            time.sleep(1)
        os._exit(1)

    if is_supervised():
        threading.Thread(target=watch, daemon=True).start()


def _start(*arguments: str) -> "subprocess.Popen[bytes]":
    # -P, so that a folder named config in the working directory is not taken for ours.
    root = str(Path(__file__).parent.parent)
    path = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), root)))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", *arguments], env={**os.environ, _SUPERVISOR: str(os.getpid()), "PYTHONPATH": path}
    )


def supervise(host: str, port: int, workers: int) -> int:
    """Run until SIGTERM or Ctrl+C, or until the web server ends. The job worker is started again if it ends."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    server = _start("config.server", host, str(port), str(workers))
    worker = _start("config", "worker")
    while not stopping.wait(_POLL_SECONDS) and server.poll() is None:
        if worker.poll() is not None and not stopping.wait(_RESTART_SECONDS):
            worker = _start("config", "worker")
    for child in (server, worker):
        child.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    for child in (server, worker):
        try:
            child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
    return 0 if stopping.is_set() else 1
