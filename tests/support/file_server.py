"""A web server on the loopback interface, which records its requests and fails on demand."""

import hashlib
import os
import re
import socket
import ssl
import struct
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import program

# Nothing of the user's own keys, endpoints or proxy reaches a program with these variables.
ISOLATED = dict.fromkeys(name for name in os.environ if name.startswith("AWS_")) | {
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "ENDPOINT_URL": None,
    "HF_TOKEN": None,
    "HF_TOKEN_PATH": os.devnull,
    "HF_HUB_OFFLINE": None,
    "HUGGINGFACE_HUB_CACHE": None,
    "TRANSFORMERS_OFFLINE": None,
    "no_proxy": "*",
}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    @property
    def file(self):
        return self.path.rpartition("/")[2]


@dataclass
class Reply:
    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.answer()

    def do_PUT(self):
        self.answer()

    def do_POST(self):
        self.answer()

    def do_DELETE(self):
        self.answer()

    def answer(self):
        server, address = self.server, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, unquote(address.path), query, self.headers, body)
        server.requests.append(request)
        faults = server.faults.get((request.method, request.file))
        fault = faults.pop(0) if faults else None
        if isinstance(fault, int):
            fault = Reply(fault, {}, b"try later")
        reply = fault if isinstance(fault, Reply) else server.reply(request)
        if fault == "corrupt":
            reply.body = reply.body[:-1] + b"?"

        if fault == "short":
            reply.body = reply.body[: reply.body.index(b"\n", len(reply.body) // 2) + 1]
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(reply.body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if request.method != "HEAD":
            self.send_body(reply.body, fault)

    def send_body(self, body, fault):
        half = len(body) // 2
        self.wfile.write(body[:half])
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()
        if fault in ("stall", "pause"):
            self.server.go_on.wait()
        if fault not in ("cut", "reset", "stall"):
            self.wfile.write(body[half:])

    def log_message(self, *_):
        pass


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def write_certificate(pem, name):
    subject = ["-subj", "/CN=test", "-addext", f"subjectAltName={name}"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", pem]
    program.run("openssl", "req", "-x509", *key, *subject, "-out", pem)
    return pem


class FileServer(ThreadingHTTPServer):
    """Serves `files`, which has the content of each path, while its `with` block lasts."""

    def __init__(self, files, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        self.files = files
        self.requests = []
        # By (method, file), how the next replies go wrong: a status, a Reply, "corrupt", "short"
        # with a length to match, or halfway "cut", "reset", "stall" or "pause".
        # A pause ends when `go_on` is set.
        self.faults = {}
        self.go_on = threading.Event()
        self.heeds_ranges = True
        self.has_validators = True
        # Another server, to which requests for files are redirected.
        self.storage = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.go_on.set()
        self.shutdown()
        self.server_close()

    def reply(self, request):
        return self.file_reply(request, request.path[1:])

    def etag(self, name):
        return hashlib.md5(self.files[name]).hexdigest()

    def file_reply(self, request, name):
        if name not in self.files:
            return Reply(404)
        content, etag = self.files[name], f'"{self.etag(name)}"'
        if self.storage:
            location = f"{self.storage.url}/{name}?Signature=made-up-signature"
            return Reply(302, {"X-Linked-Etag": etag, "Location": location})
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
        if not wanted or not self.heeds_ranges or request.headers.get("If-Range", etag) != etag:
            return Reply(200, {"ETag": etag} if self.has_validators else {}, content)
        first, last = int(wanted[1]), int(wanted[2] or len(content) - 1)
        headers = {"ETag": etag, "Content-Range": f"bytes {first}-{last}/{len(content)}"}
        return Reply(206, headers, content[first : last + 1])

    def downloads(self):
        names = {name.rpartition("/")[2] for name in self.files}
        return [r.file for r in self.requests if r.method == "GET" and r.file in names]

    def values_of(self, header):
        return {request.headers[header] for request in self.requests}
