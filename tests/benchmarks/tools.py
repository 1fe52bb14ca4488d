"""Timing, load, and the admin over HTTP."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import django
from django.core.management import call_command

from tests.servers import group_of, scratch_database, wait_until

_SCRIPT = """
local bodies, turn = {}, 0
init = function(args)
  local headers = {["Content-Type"] = "application/json", Authorization = args[2]}
  for line in io.lines(args[1]) do bodies[#bodies + 1] = wrk.format("POST", nil, headers, line) end
end
request = function() turn = turn % #bodies + 1; return bodies[turn] end
done = function(all, latency)
  local errors = all.errors
  print(string.format("RESULT %f %f %d", all.requests / all.duration * 1e6, latency:percentile(99) / 1000,
    errors.status + errors.connect + errors.timeout + errors.write))
end
"""


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


@contextlib.contextmanager
def django_here():
    """Sets Django up in this process, on a new database."""
    with TemporaryDirectory() as home, scratch_database() as url:
        os.environ.update(
            RATEBOOK_HOME=home,
            DATABASE_URL=url,
            DJANGO_SETTINGS_MODULE="config.settings",
            RATEBOOK_ALLOWED_HOSTS="testserver",
            RATEBOOK_LOG_LEVEL="warning",
        )
        django.setup()
        call_command("migrate", verbosity=0)
        yield


def load(url, authorization, bodies, folder, connections, duration):
    """Requests a second and the 99th percentile in ms, from wrk."""
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk on the PATH.")
    script, lines = Path(folder, "load.lua"), Path(folder, "bodies")
    script.write_text(_SCRIPT)
    lines.write_text("".join(f"{json.dumps(body)}\n" for body in bodies))
    command = ["wrk", "-t1", f"-c{connections}", f"-d{duration}s", "--timeout", "30s", "-s", script, url]
    printed = subprocess.run([*command, "--", lines, authorization], capture_output=True, text=True, check=True).stdout
    rate, p99, errors = re.search(r"RESULT (\S+) (\S+) (\S+)", printed).groups()
    assert errors == "0", printed
    return float(rate), float(p99)


def peak_megabytes(site, *arguments):
    """Runs a command. Gives its seconds and its peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen(
        site.command(*arguments), env=site.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    peak = 0
    while process.poll() is None:
        peak = max(peak, megabytes(process.pid, "VmHWM"))
        time.sleep(0.02)
    assert process.returncode in (0, 1)
    return time.perf_counter() - started, peak


def megabytes(pid, field):
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) // 1024
    return 0


def largest_server_process(site):
    return max(
        megabytes(pid, "VmRSS") for pid, command in group_of(site.process.pid).items() if "config.server" in command
    )


@contextlib.contextmanager
def quoting(site, request):
    """Quotes on another thread meanwhile, none of which may fail. Gives a list that fills with their seconds."""
    times, statuses, stop = [], set(), threading.Event()

    def quote():
        while not stop.wait(0.005):
            times.append(seconds(lambda: statuses.add(site.call("POST", "freight/quotes/", request)[0])))

    (thread := threading.Thread(target=quote)).start()
    try:
        yield times
        time.sleep(2)  # Each worker has yet to load the new version.
    finally:
        stop.set()
        thread.join()
    assert statuses == {201}, statuses


class Admin:
    """A superuser's browser, without the scripts."""

    def __init__(self, site):
        code = """
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.create_superuser("bench"), "django.contrib.auth.backends.ModelBackend")
print(client.cookies["sessionid"].value)
"""
        token = "t" * 32
        self.site, self.headers = (
            site,
            {"Cookie": f"sessionid={site.python(code).strip()}; csrftoken={token}", "X_CSRFToken": token},
        )

    def get(self, path):
        """The path after redirects, and the page."""
        return self._follow(path, *self.site.send("GET", path, **self.headers))

    def post(self, path, file=None, **fields):
        if file:
            boundary, parts = (
                uuid.uuid4().hex,
                [(f'name="{name}"', str(text).encode()) for name, text in fields.items()],
            )
            parts.append((f'name="file"; filename="{file.name}"', file.read_bytes()))
            body = b"".join(
                f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + data + b"\r\n"
                for head, data in parts
            )
            body, kind = body + f"--{boundary}--\r\n".encode(), f"multipart/form-data; boundary={boundary}"
        else:
            body, kind = urlencode(fields, doseq=True).encode(), "application/x-www-form-urlencoded"
        return self._follow(path, *self.site.send("POST", path, body, Content_Type=kind, **self.headers))

    def _follow(self, path, reply, raw):
        if reply.status == 302:
            return self.get(reply.headers["Location"].partition("#")[0])
        assert reply.status == 200, (path, reply.status, re.findall(rb'role="alert">(.*?)</div>', raw, re.DOTALL))
        return path, raw.decode(errors="replace")

    def finish(self, path, page):
        """Waits for the job that a page shows."""
        if progress := re.search(r'hx-get="([^"]*/progress/)"', page):
            wait_until(lambda: not self.get(progress[1])[1], 1200)
            path, page = self.get(path)
        assert "rb-note bad" not in page, re.findall(r"rb-note bad(.{300})", page, re.DOTALL)
        return path, page

    def submit(self, page, action, **fields):
        """Posts to the form or button whose action holds that text, with the page's hidden fields."""
        hidden = dict(re.findall(r'type="hidden" name="(job|revision|shown)" value="([^"]*)"', page))
        return self.post(re.search(rf'action="([^"]*{action}[^"]*)"', page)[1], **hidden, **fields)
