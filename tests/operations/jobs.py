"""Handlers for a real worker to import."""

import time


def hang(work):
    time.sleep(300)


def finish(work):
    return {"lines": ["Done."]}
