"""S3, STS, SSO and a container's credentials, all on one port of the loopback interface."""

import json
import ssl
from urllib.parse import parse_qsl

from file_server import FileServer, Handler, Reply

SSO_HOST = "portal.sso.eu-west-1.amazonaws.com"
BUCKET_HOST = "bucket.s3.eu-west-1.amazonaws.com"
SSO_TOKEN = "made-up-sso-token"
ROLE = "arn:aws:iam::123456789012:role/trainer"
TEMPORARY_KEY = {
    "AccessKeyId": "made-up-temporary-id",
    "SecretAccessKey": "made-up-temporary-secret",
    "SessionToken": "made-up-temporary-token",
    "Expiration": "2100-01-01T00:00:00Z",
}


def xml(tag, fields):
    inner = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    return f"<{tag}>{inner}</{tag}>"


class TunnelHandler(Handler):
    """A proxy that answers in the place of Amazon's hosts, since SSO's cannot be changed."""

    def do_CONNECT(self):  # noqa: N802
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server.tunnel_certificate)
        with context.wrap_socket(self.connection, server_side=True) as tunnel:
            Handler(tunnel, self.client_address, self.server)


class MockAws(FileServer):
    """The names of its files are BUCKET/KEY. It records signatures, and checks none."""

    def __init__(self, files):
        super().__init__(files)
        self.RequestHandlerClass = TunnelHandler
        self.tunnel_certificate = None
        self.region = None  # If set, a request that is signed for another is sent there.

    def reply(self, request):
        if request.path.startswith("/sts"):
            if dict(parse_qsl(request.body.decode())).get("RoleArn") != ROLE:
                return Reply(403, {}, xml("Error", {"Code": "AccessDenied"}).encode())
            result = {"AssumeRoleResult": xml("Credentials", TEMPORARY_KEY)}
            return Reply(200, {}, xml("AssumeRoleResponse", result).encode())
        if request.path == "/federation/credentials":
            if request.headers["x-amz-sso_bearer_token"] != SSO_TOKEN:
                return Reply(401)
            key = {name[0].lower() + name[1:]: value for name, value in TEMPORARY_KEY.items()}
            key["expiration"] = 4102444800000
            return Reply(200, {}, json.dumps({"roleCredentials": key}).encode())
        if request.path == "/container":
            key = TEMPORARY_KEY | {"Token": TEMPORARY_KEY["SessionToken"]}
            return Reply(200, {}, json.dumps(key).encode())
        return self.s3_reply(request)

    def s3_reply(self, request):
        if request.headers["Host"] == BUCKET_HOST:
            request.path = f"/bucket{request.path}"
        name = request.path[1:]
        if self.region and f"/{self.region}/s3/" not in request.headers["Authorization"]:
            return Reply(301, {"x-amz-bucket-region": self.region})
        if request.method == "PUT":
            self.files[name] = request.body
        if request.method == "POST":
            return Reply(200, {}, xml("InitiateMultipartUploadResult", {"UploadId": 1}).encode())
        if "list-type" in request.query:
            return self.listing(request, name.rstrip("/") + "/")
        return self.file_reply(request, name) if request.method in ("GET", "HEAD") else Reply(200)

    def listing(self, request, bucket):
        """A key to a page."""
        prefix = bucket + request.query.get("prefix", "")
        names = sorted(name for name in self.files if name.startswith(prefix))
        place = int(request.query.get("continuation-token", 0))
        has_more = place + 1 < len(names)
        page = {"IsTruncated": json.dumps(has_more), "NextContinuationToken": place + 1}
        for name in names[place : place + 1]:
            key = name.removeprefix(bucket)
            page["Contents"] = f"<Key>{key}</Key><ETag>{self.etag(name)}</ETag>"
        return Reply(200, {}, xml("ListBucketResult", page).encode())
