"""A web server on loopback that takes what is posted to it."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Receiver(BaseHTTPRequestHandler):
    """Answers with the statuses in `server.statuses`, and then with 200."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.path, self.headers, body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(b'{"limit": 0.1}')

    def log_message(self, *_):
        pass


@contextmanager
def receiving(settings):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.seen, server.statuses, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        settings.HTTP_HOSTS = [f"127.0.0.1:{server.server_port}"]
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
