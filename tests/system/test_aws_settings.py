"""S3 requests go where the AWS variables and profiles say, signed with the key that they give."""

import hashlib
import json
import shlex

import pytest

import tiny_tasks
from file_server import ISOLATED, FileServer, Reply, files_in, write_certificate
from mock_aws import BUCKET_HOST, ROLE, SSO_HOST, SSO_TOKEN, TEMPORARY_KEY, MockAws
from tiny_tasks import assert_named_once_before_training

FILE = "bucket/data//rows.jsonl"
OWN_KEY = "aws_access_key_id = own-id\naws_secret_access_key = own-secret\n"
SSO = "sso_account_id = 123456789012\nsso_role_name = trainer\nsso_session = site\n"
SSO += "[sso-session site]\nsso_region = eu-west-1\nsso_start_url = https://sso.invalid/start\n"
PROCESS = "credential_process = echo " + shlex.quote(json.dumps({"Version": 1} | TEMPORARY_KEY))


@pytest.fixture
def aws(tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "lm", 20).read_bytes()
    with MockAws({FILE: rows}) as server:
        names = f"DNS:{SSO_HOST},DNS:{BUCKET_HOST}"
        server.tunnel_certificate = write_certificate(tmp_path / "amazon.pem", names)
        yield server


@pytest.fixture
def train(aws, tmp_path):
    folder = tmp_path / ".aws"
    login_file = folder / f"sso/cache/{hashlib.sha1(b'site').hexdigest()}.json"
    login_file.parent.mkdir(parents=True)
    (folder / "credentials").write_text(f"[caller]\n{OWN_KEY.upper()}")

    def run(profile, variables=None, settings=None, sso_token=SSO_TOKEN, **options):
        (folder / "config").write_text(f"[profile lab]\n{profile}\n")
        login = {"accessToken": sso_token, "expiresAt": TEMPORARY_KEY["Expiration"]}
        login_file.write_text(json.dumps(login))
        environment = ISOLATED | dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"])
        environment |= {"HOME": tmp_path, "AWS_PROFILE": "lab"}
        environment |= {"AWS_CA_BUNDLE": aws.tunnel_certificate}
        environment |= {"AWS_ENDPOINT_URL_S3": aws.url, "AWS_ENDPOINT_URL_STS": f"{aws.url}/sts"}
        # So no request leaves the loopback interface, even if an endpoint is passed over.
        environment |= {"no_proxy": "127.0.0.1", "https_proxy": aws.url} | (variables or {})
        settings = {"data.train": f"s3://{FILE}"} | (settings or {})
        options |= {"ranks": 1, "environment": environment}
        return tiny_tasks.train(tmp_path / "job", "lm", settings, **options)

    return run


def s3_requests(aws):
    return [request for request in aws.requests if request.path.startswith("/bucket")]


def assert_signed_with_temporary_key(aws, run):
    assert aws.downloads() == ["rows.jsonl"]
    for request in s3_requests(aws):
        assert f"Credential={TEMPORARY_KEY['AccessKeyId']}/" in request.headers["Authorization"]
        assert request.headers["X-Amz-Security-Token"] == TEMPORARY_KEY["SessionToken"]
        assert request.headers["X-Amz-Content-Sha256"] == hashlib.sha256().hexdigest()
    assert b"made-up" not in b"".join([run.stderr.encode(), *files_in(run.folder.parent).values()])


@pytest.mark.parametrize(
    "profile",
    [f"role_arn = {ROLE}\nsource_profile = caller", SSO, PROCESS],
    ids=["role", "sso", "process"],
)
def test_a_profile_gets_a_temporary_key(aws, train, profile):
    assert_signed_with_temporary_key(aws, train(profile))
    callers = [r.headers["Authorization"] for r in aws.requests if r.path.startswith("/sts")]
    assert ["Credential=OWN-ID/" in caller for caller in callers] == [True] * (ROLE in profile)


def test_the_role_of_a_container_serves_where_no_key_is_named(aws, train):
    run = train("", {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{aws.url}/container"})
    assert_signed_with_temporary_key(aws, run)


def test_with_no_key_anywhere_requests_are_anonymous(aws, train):
    train("")
    assert aws.values_of("Authorization") == {None}


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        (f"role_arn = {ROLE}-2\nsource_profile = caller", "STS refused its role"),
        (SSO, "aws sso login"),
        ("credential_process = false", "credential_process failed"),
        ("aws_access_key_id = own-id", "the secret access key is missing"),
    ],
    ids=["role", "sso", "process", "half a key"],
)
def test_a_profile_that_fails_is_not_passed_over_for_the_hosts_role(aws, train, profile, cause):
    variables = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{aws.url}/container"}
    run = train(profile, variables, sso_token="revoked", status=2)
    assert_named_once_before_training(run, "data.train", 'profile "lab"', cause)
    assert s3_requests(aws) == []


@pytest.mark.parametrize("section", ["services = site\n[services site]\n", ""])
def test_an_endpoint_for_s3_alone_is_heeded(aws, train, section):
    train(f"{OWN_KEY}{section}s3 =\n  endpoint_url = {aws.url}", {"AWS_ENDPOINT_URL_S3": None})
    assert aws.downloads() == ["rows.jsonl"]


def test_with_no_endpoint_the_bucket_is_amazons(aws, train):
    aws.files = {"bucket/data/rows.jsonl": aws.files[FILE]}
    variables = {"AWS_ENDPOINT_URL_S3": None}
    train(f"{OWN_KEY}region = eu-west-1", variables, {"data.train": "s3://bucket/data/*"})
    assert aws.values_of("Host") == {BUCKET_HOST}
    assert aws.downloads() == ["rows.jsonl"]


def test_a_config_that_the_sdk_would_misread_is_refused(aws, train, tmp_path):
    (tmp_path / "marked").write_text(f"[profile lab]\n{OWN_KEY}", encoding="utf-8-sig")
    run = train("", {"AWS_CONFIG_FILE": tmp_path / "marked"}, status=2)
    assert_named_once_before_training(run, tmp_path / "marked", "byte-order mark")
    assert aws.requests == []


def test_without_an_s3_address_the_aws_files_are_not_read(aws, train, tmp_path):
    (tmp_path / "marked").write_text("[profile lab]\n", encoding="utf-8-sig")
    train("", {"AWS_CONFIG_FILE": tmp_path / "marked"}, {"data.train": f"{aws.url}/{FILE}"})
    assert aws.downloads() == ["rows.jsonl"]
    assert aws.values_of("Authorization") == {None}


def test_listings_and_uploads_outlast_faults_in_the_buckets_own_region(aws, train):
    aws.region = "eu-north-1"
    aws.files |= {f"bucket/parts/{number}.jsonl": aws.files[FILE] for number in range(3)}
    aws.faults = {("GET", "bucket"): [503], ("PUT", "results.json"): [503]}
    settings = {"data.train": "s3://bucket/parts/*", "data.valid": f"s3://{FILE}"}
    run = train(OWN_KEY, settings=settings | {"copy_to": "s3://bucket/out"})
    assert not any(aws.faults.values())
    assert sorted(aws.downloads()) == ["0.jsonl", "1.jsonl", "2.jsonl", "rows.jsonl"]
    assert aws.files["bucket/out/results.json"] == (run.folder / "results.json").read_bytes()


def test_a_listing_takes_no_credentials_to_another_host(aws, train):
    with FileServer(aws.files) as other:
        aws.listing = lambda *_: Reply(307, {"Location": f"{other.url}/bucket"})
        run = train(PROCESS, settings={"data.train": "s3://bucket/data/*"}, status=2)
    assert_named_once_before_training(run, "HTTP 307")
    assert other.requests == []
