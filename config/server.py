"""Runs granian, as a child of `ratebook serve`."""

import sys

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from config.processes import die_with_parent

_CONNECTIONS = 4_096
_JSON_LOGS = {"formatters": {name: {"()": "rating.core.logs.JsonFormatter"} for name in ("generic", "access")}}

if __name__ == "__main__":
    host, port, workers = sys.argv[1:]
    die_with_parent()
    Granian(
        "config.asgi:application",
        address=host,
        port=int(port),
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        websockets=False,
        workers=int(workers),
        backpressure=_CONNECTIONS,
        respawn_failed_workers=True,
        workers_kill_timeout=6,
        log_level=LogLevels.error,
        log_dictconfig=_JSON_LOGS,
    ).serve()
