"""A webhook and an SMTP server on loopback, which keep what they receive."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller

from tests.support.servers import find_free_ports


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status = self.server.next_statuses.pop(0) if self.server.next_statuses else 200
        if status == 200:
            self.server.messages.append({"path": self.path, **payload})
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serve_webhook():
    """Yield a server with `url`, the accepted `messages`, and `next_statuses` to respond with."""
    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.url, server.messages, server.next_statuses = f"json://127.0.0.1:{server.server_port}/", [], []
        thread = threading.Thread(target=server.serve_forever, args=[0.05])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


class MailHandler:
    def __init__(self):
        self.messages = []

    async def handle_DATA(self, _server, _session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def serve_smtp():
    """Yield the port and the list of received messages."""
    controller = Controller(MailHandler(), hostname="127.0.0.1", port=find_free_ports(1)[0])
    controller.start()
    try:
        yield controller.port, controller.handler.messages
    finally:
        controller.stop()
