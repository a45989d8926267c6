"""Servers on loopback that fail as real ones and their proxies do."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

LOSE = "lose the reply"


def problem(status, code, errors=(), **headers):
    return status, json.dumps({"code": code, "detail": f"About {code}.", "errors": errors}), headers


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers, body))
        reply = self.server.reply(self.command, self.path, self.headers, body)
        if reply == LOSE:
            return
        status, text, headers = reply
        self.send_response(status)
        for name, value in ({"Content-Length": len(text.encode())} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(reply, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.reply, server.requests = reply, []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_address[1]}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def scripted(*replies, tls=None):
    """Gives these replies in turn, and the last one from then on."""
    left = list(replies)
    return serving(lambda *request: left.pop(0) if left[1:] else left[0], tls)


@contextmanager
def losing_replies(url):
    """A proxy that passes every request on, and loses the first reply to each one that changes something."""
    lost = set()

    def reply(method, path, headers, body):
        passed = {name: headers[name] for name in ("Authorization", "Idempotency-Key") if name in headers}
        response = http.request(method, path, headers=passed, content=body)
        if method != "GET" and (method, path) not in lost:
            lost.add((method, path))
            return LOSE
        return response.status_code, response.text, {}

    with httpx.Client(base_url=url, timeout=60, trust_env=False) as http, serving(reply) as proxy:
        yield proxy
