"""The Hugging Face hub's repositories of models and of data sets, on the loopback interface."""

import hashlib
import json
import re
from urllib.parse import quote

from file_server import FileServer, Reply, files_in

NAME = "owner/toy"
COMMIT = "0123456789abcdef0123456789abcdef01234567"
LARGE = (".safetensors", ".bin", ".parquet")
PAGE_ENTRIES = 4


def git_hash(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Repositories(FileServer):
    def etag(self, name):
        content = self.files[name]
        return hashlib.sha256(content).hexdigest() if name.endswith(LARGE) else git_hash(content)

    def file_reply(self, request, name):
        reply = super().file_reply(request, name)
        reply.headers["X-Repo-Commit"] = COMMIT
        if reply.status == 404:
            reply.headers["X-Error-Code"] = "EntryNotFound"
        return reply


class MockHub(Repositories):
    """Serves the files of `folder` as one model."""

    def __init__(self, folder):
        super().__init__(files_in(folder))
        self.name = NAME

    def reply(self, request):
        found = re.fullmatch(f"/{self.name}/resolve/(?:main|{COMMIT})/(.*)", request.path)
        return self.file_reply(request, found[1]) if found else Reply(404)


class MockDataHub(Repositories):
    """The names of its files are OWNER/NAME/PATH."""

    def reply(self, request):
        pattern = r"(?:/api)?/datasets/([^/]+/[^/]+)/(resolve|tree)/([^/]+)/?(.*)"
        found = re.fullmatch(pattern, request.path)
        if not found or not any(name.startswith(f"{found[1]}/") for name in self.files):
            return Reply(401, {"X-Error-Code": "RepoNotFound"})
        repository, kind, revision, path = found.groups()
        if revision not in ("main", COMMIT):
            return Reply(404, {"X-Error-Code": "RevisionNotFound"})
        if kind == "resolve":
            return self.file_reply(request, f"{repository}/{path}")
        return self.listing(request, repository, f"{repository}/{path}".rstrip("/") + "/")

    def listing(self, request, repository, prefix):
        names = sorted(name for name in self.files if name.startswith(prefix))
        if not names:
            return Reply(404, {"X-Error-Code": "EntryNotFound"})
        first = int(request.query.get("cursor", 0))
        end = first + PAGE_ENTRIES
        page = json.dumps([self.entry(repository, name) for name in names[first:end]])
        link = f'<{self.url}{quote(request.path)}?recursive=true&cursor={end}>; rel="next"'
        return Reply(200, {"Link": link} if end < len(names) else {}, page.encode())

    def entry(self, repository, name):
        size = len(self.files[name])
        entry = {"type": "file", "path": name.removeprefix(f"{repository}/"), "size": size}
        if not name.endswith(LARGE):
            return entry | {"oid": self.etag(name)}
        large = {"oid": self.etag(name), "size": size, "pointerSize": 130}
        return entry | {"oid": git_hash(b"a pointer"), "lfs": large}
