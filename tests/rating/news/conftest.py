"""Real receivers on loopback."""

import threading
from contextlib import ExitStack, suppress
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from tests.servers import free_port


class Receiver(ThreadingHTTPServer):
    """Keeps each request as its path, headers and body. `answer` is a status, or a function of the handler."""

    daemon_threads = True

    def __init__(self, answer=204, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer, self.received, self.closing = answer, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/hook?token=t0ken"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append((self.path, dict(self.headers), body))
        with suppress(OSError):
            if callable(self.server.answer):
                self.server.answer(self)
            else:
                self.send_response(self.server.answer)
                self.end_headers()

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ExitStack() as stack:

        def start(*arguments, **options):
            server = stack.enter_context(Receiver(*arguments, **options))
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            stack.callback(server.shutdown)
            stack.callback(server.closing.set)
            return server

        yield start


class Mailbox:
    def __init__(self):
        self.port, self.messages, self.refusal = free_port(), [], None

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        message = message_from_bytes(envelope.content, policy=policy.default)
        assert envelope.rcpt_tos == [message["To"]]
        self.messages.append(message)
        return "250 OK"


@pytest.fixture
def mailbox():
    box = Mailbox()
    server = Controller(box, hostname="127.0.0.1", port=box.port, server_hostname="localhost")
    server.start()
    yield box
    server.stop()
