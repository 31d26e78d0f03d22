"""A model hub on the loopback interface, which records its requests and fails on demand."""

import hashlib
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME = "owner/toy"
COMMIT = "0123456789abcdef0123456789abcdef01234567"


@dataclass
class Request:
    method: str
    file: str
    authorization: str | None


def etag(file, content):
    """Large files go by their SHA-256, and the others by the hash that Git gives them."""
    if file.endswith((".safetensors", ".bin")):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def answer(self):
        """Sends the headers and returns the body."""
        hub = self.server
        folder, _, file = self.path.rpartition("/")
        hub.requests.append(Request(self.command, file, self.headers["Authorization"]))
        if folder not in (f"/{hub.name}/resolve/main", f"/{hub.name}/resolve/{COMMIT}"):
            return self.begin(404, {})
        headers = {"X-Repo-Commit": COMMIT}
        if file not in hub.files:
            return self.begin(404, headers)

        content = hub.files[file]
        quoted = f'"{etag(file, content)}"'
        if hub.storage:
            location = hub.storage.url + self.path
            return self.begin(302, headers | {"X-Linked-Etag": quoted, "Location": location})
        faults = hub.faults.get((self.command, file))
        fault = faults.pop(0) if faults else None
        if isinstance(fault, int):
            return self.begin(fault, {}, b"try later")
        body = self.begin(200, headers | {"ETag": quoted}, content)
        return {None: body, "cut": body[: len(body) // 2], "corrupt": body[:-1] + b"?"}[fault]

    def begin(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


class MockHub(ThreadingHTTPServer):
    """Serves the files of `folder` as one repository while its `with` block lasts."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.name = NAME
        self.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.requests = []
        # By (method, file), how the next replies go wrong: a status, "cut" or "corrupt".
        self.faults = {}
        # Another MockHub, to which requests for files are redirected.
        self.storage = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def downloads(self):
        return [request.file for request in self.requests if request.method == "GET"]
