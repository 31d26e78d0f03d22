"""A real S3 server, SeaweedFS, on the loopback interface with credentials enforced."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

import hosts
from file_server import ISOLATED, files_in

BUCKET = "research"
KEY_ID = "made-up-key-id"
ADMIN_KEY_ID = "made-up-admin"
READER_KEY_ID = "made-up-reader"
SECRET = "made/up+secret"
PORT_FLAGS = [
    f"-{part}.port{protocol}"
    for part in ("master", "volume", "filer", "s3")
    for protocol in ("", ".grpc")
]


def identity(key_id, actions):
    keys = [{"accessKey": key_id, "secretKey": SECRET}]
    return {"name": key_id, "credentials": keys, "actions": actions}


def free_ports(names):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        return {name: probe.getsockname()[1] for name, probe in zip(names, probes, strict=True)}


class S3Server:
    def __init__(self, url):
        self.url = url
        self.environment = ISOLATED | {
            "ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        config = Config(proxies={}, retries={"total_max_attempts": 1})
        session = boto3.Session(ADMIN_KEY_ID, SECRET, region_name="us-east-1")
        self.client = session.client("s3", endpoint_url=url, config=config)

    def is_ready(self):
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=BUCKET)
            self.put("ready", b"ready" * 1000)
        except (BotoCoreError, ClientError):
            return False
        return True

    def put(self, key, content):
        self.client.put_object(Bucket=BUCKET, Key=key, Body=content)
        return f"s3://{BUCKET}/{key}"

    def put_folder(self, prefix, folder):
        for name, content in files_in(folder).items():
            self.put(f"{prefix}/{name}", content)
        return f"s3://{BUCKET}/{prefix}"

    def files(self, prefix):
        listed = self.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{prefix}/").get("Contents", [])
        keys = {entry["Key"].removeprefix(f"{prefix}/"): entry["Key"] for entry in listed}
        return {
            name: self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read()
            for name, key in keys.items()
        }


@contextmanager
def running(work):
    # SeaweedFS is installed beside this Python, in an environment that is not on PATH.
    weed = shutil.which("weed", path=Path(sys.executable).parent) or shutil.which("weed")
    if not weed:
        pytest.skip("there is no weed beside Python or on PATH; environment-dev.yml has SeaweedFS")
    identities = [identity(ADMIN_KEY_ID, ["Admin"]), identity(READER_KEY_ID, ["Read", "List"])]
    # Not an administrator, for whom the server would make any bucket that is written to.
    identities.append(identity(KEY_ID, ["Read", "List", "Write"]))
    (work / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = free_ports(PORT_FLAGS)
    command = [weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=1000", "-volume.max=30"]
    command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.electionTimeout=500ms"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    command += [f"{flag}={port}" for flag, port in ports.items()]
    # A new server waits 15 s before it makes its second volume.
    variables = os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    log = work / "weed.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=work, env=variables, stdout=output, stderr=output) as process,
    ):
        try:
            server = S3Server(f"http://127.0.0.1:{ports['-s3.port']}")
            hosts.wait_for(server.is_ready, log.read_text)
            yield server
        finally:
            process.kill()
