import gc
import os
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from django.core.cache import close_caches
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, reset_queries

from config.processes import die_with_parent

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
_django = get_wsgi_application()
import_module("config.urls")
# Nothing here uses these, and they would cost a quote 5%. Connections are still checked after each request.
request_started.disconnect(reset_queries)
request_started.disconnect(close_old_connections)
request_finished.disconnect(close_caches)
# What is loaded by now stays for good, so the collector need not walk it.
gc.freeze()
die_with_parent()


def application(environ: Any, start_response: Any) -> Iterable[bytes]:
    """granian sends a list at once and with its length. Anything else it streams, which is slower."""
    response: Any = _django(environ, start_response)
    if getattr(response, "streaming", True):
        return response  # type: ignore[no-any-return]
    response.close()
    return [response.content]
