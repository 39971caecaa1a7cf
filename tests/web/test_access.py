"""Hosts, cross-site requests, tokens and sessions. No test listens beyond loopback."""

import signal
import socket
import subprocess
import sys

import httpx
import pytest

from pipeline.common.errors import NotFoundError, RunError, UsageError
from pipeline.config.workspace import Workspace
from pipeline.moderation.tokens import TokenStore
from pipeline.web.security import authentication
from pipeline.web.security.policy import AccessPolicy
from tests.support.web import NEWEST, create_client

SHARED_TOKEN = "a-token-for-this-test"
PROTECTED_PATHS = ("/", "/api/dates", "/api/openapi.json", "/api/panel.csv", "/reports/latest/summary.json")


@pytest.fixture
def tokens(writable_site):
    return TokenStore(Workspace.open(writable_site))


def build_authorization(token):
    return {"authorization": f"Bearer {token}"}


def post_verdict(client, headers=None):
    return client.post(
        "/api/verdicts",
        json={"verdict": "fraud", "subjects": [{"kind": "reviewer", "user_id": "u1"}]},
        headers=headers,
    )


def sign_in(client, token, next_url="/"):
    return client.post("/sign-in", data={"token": token, "next": next_url}, follow_redirects=False)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:9", "[::1]:8000"])
def test_loopback_hosts_are_allowed(client, host):
    assert client.get("/api/dates", headers={"host": host}).status_code == 200


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.example", "127.0.0.1.example", "x@localhost", "192.0.2.1", "[", ""]
)
def test_other_hosts_are_rejected(client, host):
    for path in ("/", "/api/dates", "/reports/index.html", "/sign-in"):
        assert client.get(path, headers={"host": host}).status_code == 400


def test_exposed_server_allows_only_ip_addresses_and_given_names():
    policy = AccessPolicy("0.0.0.0", SHARED_TOKEN, ("Reviews.example:8443",))
    hosts = ("192.0.2.1:8000", "[2001:db8::1]", "reviews.example", "other.example")
    assert [policy.is_allowed_host(host) for host in hosts] == [True, True, True, False]


@pytest.mark.parametrize(
    ("policy", "code"),
    [({"host": host}, "token_required") for host in ("0.0.0.0", "::", "", "192.0.2.1", "reviews.example")]
    + [({"allowed_hosts": ("reviews.example",)}, "token_required")]
    + [({"allowed_hosts": ("https://reviews.example",)}, "invalid_host")]
    + [({"shared_token": token}, "invalid_token") for token in ("", " ", "short", "é" * 20)],
)
def test_unsafe_policy_is_rejected(site, policy, code):
    with pytest.raises(UsageError) as raised:
        create_client(site, **policy)
    assert raised.value.code == code


def test_forwarded_request_needs_token_even_on_loopback(client):
    assert client.get("/api/dates", headers={"x-forwarded-for": "127.0.0.1"}).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://other.example"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site", "origin": "http://localhost"},
        {"sec-fetch-site": "same-origin", "origin": "http://other.example"},
    ],
    ids=str,
)
def test_cross_site_post_is_rejected_on_loopback(client, headers):
    for path in ("/verdicts", "/api/verdicts", "/verdicts/undo", "/sign-in", "/sign-out"):
        assert client.post(path, headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"host": "reviews.example:8443", "origin": "http://reviews.example:8443"}, True),
        ({"host": "127.0.0.1:8000", "origin": "https://reviews.example"}, True),
        (
            {"host": "127.0.0.1", "origin": "https://reviews.example:8443", "sec-fetch-site": "same-origin"},
            True,
        ),
        ({"host": "reviews.example", "origin": "http://reviews.example:3000"}, False),
    ],
)
def test_origin_is_recognized_when_proxy_rewrites_host(headers, expected):
    assert AccessPolicy(allowed_hosts=("reviews.example",)).is_same_origin(headers) is expected


def test_shared_token_is_required_everywhere_and_read_only(site):
    client = create_client(site, shared_token=SHARED_TOKEN)
    for path in PROTECTED_PATHS:
        assert client.get(path).status_code == 401
        assert client.get(path, params={"token": "é"}).status_code == 401
        assert client.get(path, headers=build_authorization(f"{SHARED_TOKEN}x")).status_code == 401
        assert client.get(path, headers=build_authorization(SHARED_TOKEN)).status_code == 200
    assert post_verdict(client, build_authorization(SHARED_TOKEN)).status_code == 403


def test_only_moderator_tokens_can_write(writable_site, tokens):
    client = create_client(writable_site)
    assert client.get("/api/dates").status_code == 200
    moderator = build_authorization(tokens.create_token("dana", can_write=True))
    reader = build_authorization(tokens.create_token("dashboard", can_write=False))
    statuses = [
        client.get("/api/dates", headers=headers).status_code for headers in (None, reader, moderator)
    ]
    assert statuses == [401, 200, 200]
    assert [post_verdict(client, headers).status_code for headers in (None, reader)] == [401, 403]
    assert post_verdict(client, moderator).json()["moderator"] == "dana"


def test_revoking_last_token_ends_its_session_and_keeps_app_closed(writable_site, tokens):
    token = tokens.create_token("dana", can_write=True)
    client = create_client(writable_site)
    sign_in(client, token)
    assert client.get("/api/dates").status_code == 200
    tokens.revoke_token("dana")
    assert client.get("/api/dates").status_code == 401
    assert client.get("/api/dates", headers=build_authorization(token)).status_code == 401
    assert sign_in(client, token).status_code == 401
    assert sign_in(client, tokens.create_token("dana", can_write=True)).status_code == 303


def test_token_names_are_validated_and_tokens_are_not_stored(writable_site, tokens):
    token = tokens.create_token("Dana Díaz", can_write=True)
    assert token.encode() not in (writable_site / "moderation" / "tokens.sqlite").read_bytes()
    for name, code in [
        ("dana díaz", "token_exists"),
        ("", "invalid_token_name"),
        ("a\nb", "invalid_token_name"),
    ]:
        with pytest.raises(UsageError) as raised:
            tokens.create_token(name, can_write=False)
        assert raised.value.code == code
    with pytest.raises(NotFoundError):
        tokens.revoke_token("nobody")


def test_unreadable_token_store_denies_access(writable_site, tokens):
    tokens.create_token("dana", can_write=True)
    client = create_client(writable_site)
    (writable_site / "moderation" / "tokens.sqlite").write_bytes(b"x" * 999)
    assert client.get("/api/dates").status_code == 503


def test_sign_in_reports_wrong_token_ignores_spaces_and_returns_to_page(site):
    client, url = create_client(site, shared_token=SHARED_TOKEN), "/items?q=film"
    form, retry = client.get(url), sign_in(client, "wrong", url)
    assert 'role="alert"' not in form.text and 'role="alert"' in retry.text
    for page in (form, retry):
        assert page.status_code == 401 and f'name="next" value="{url}"' in page.text
    response = sign_in(client, f"  {SHARED_TOKEN}\n", url)
    assert (response.status_code, response.headers["location"]) == (303, url)
    assert "HttpOnly" in response.headers["set-cookie"] and SHARED_TOKEN not in response.headers["set-cookie"]
    assert client.get(url).status_code == 200


def test_sign_in_never_redirects_to_another_site(site):
    client = create_client(site, shared_token=SHARED_TOKEN)
    for url in ("//other.example", "/\\other.example", "/\t/other.example", "https://other.example", ""):
        assert sign_in(client, SHARED_TOKEN, url).headers["location"] == "/"


def test_sign_out_invalidates_copies_of_cookie(site):
    client = create_client(site, shared_token=SHARED_TOKEN)
    cookie = {"cookie": sign_in(client, SHARED_TOKEN).headers["set-cookie"].partition(";")[0]}
    assert client.get("/api/dates", headers=cookie).status_code == 200
    assert client.post("/sign-out").url.path == "/sign-in"
    assert client.get("/api/dates", headers=cookie).status_code == 401


def test_form_sent_after_session_expired_returns_to_its_page(site, monkeypatch):
    monkeypatch.setattr(authentication, "SESSION_SECONDS", 0)
    client = create_client(site, shared_token=SHARED_TOKEN)
    cookie = sign_in(client, SHARED_TOKEN).headers["set-cookie"].partition(";")[0]
    response = client.post("/verdicts", headers={"cookie": cookie, "referer": "http://localhost/item?id=i1"})
    assert response.status_code == 401 and 'name="next" value="/item?id=i1"' in response.text


def test_token_in_url_is_exchanged_for_session(site):
    client = create_client(site, shared_token=SHARED_TOKEN)
    response = client.get(f"/items?token={SHARED_TOKEN}&q=film", follow_redirects=False)
    assert (response.status_code, response.headers["location"]) == (303, "/items?q=film")
    assert client.get("/items").status_code == 200
    response = client.get(f"http://localhost//other.example?token={SHARED_TOKEN}", follow_redirects=False)
    assert response.headers["location"] == "/other.example"


def test_methods_and_body_sizes_are_limited(client):
    assert client.put("/api/verdicts").status_code == 405
    assert client.request("GET", "/api/panel", content=b"x").status_code == 413
    assert client.post("/api/verdicts", content=b"x" * (2**20 + 1)).status_code == 413
    assert client.post("/api/verdicts", content=iter([b"{}"])).status_code == 411


def test_responses_have_security_headers(client):
    for path in ("/", "/reports/latest/index.html", "/missing"):
        headers = client.get(path).headers
        assert headers["cache-control"] == "no-store"
        assert headers["content-security-policy"].startswith("default-src 'none'")


def test_serve_listens_on_loopback_and_exits_on_sigint(site):
    command = [sys.executable, "-m", "pipeline", "serve", "--port", "0", "--workspace", site]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = httpx.URL(server.stdout.readline().strip())
            assert url.host == "127.0.0.1"
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                assert client.get("/api/dates").json()["date"] == str(NEWEST)
                assert client.get("/", params={"q": "x" * 60_000}).status_code == 414
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.communicate(timeout=60), server.returncode) == (("", ""), 0)


def test_serve_fails_on_port_in_use_or_empty_token(cli, site, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = ("serve", "--port", listener.getsockname()[1], "--workspace", site)
        assert isinstance(cli(*command).error, RunError)
        for token in ("", "short"):
            monkeypatch.setenv("CROWDCRED_TOKEN", token)
            result = cli(*command)
            assert (result.status, result.error.code) == (2, "invalid_token")
