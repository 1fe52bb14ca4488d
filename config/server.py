"""Runs granian, as a child of `ratebook serve`."""

import os
import sys

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from config.processes import die_with_parent

_JSON_LOGS = {"formatters": {name: {"()": "rating.core.logs.JsonFormatter"} for name in ("generic", "access")}}

if __name__ == "__main__":
    host, port, workers = sys.argv[1:]
    die_with_parent()
    Granian(
        "config.wsgi:application",
        address=host,
        port=int(port),
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=int(workers),
        blocking_threads=int(os.environ.get("RATEBOOK_THREADS", "4")),
        respawn_failed_workers=True,
        workers_kill_timeout=6,
        log_level=LogLevels.warning,
        log_dictconfig=_JSON_LOGS,
    ).serve()
