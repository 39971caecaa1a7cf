"""Signing in and deciding behind nginx with TLS, and cross-site forms in Chromium. All on loopback."""

import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from pipeline.config.workspace import Workspace
from pipeline.moderation.log import VerdictLog
from pipeline.moderation.tokens import TokenStore
from tests.support.servers import find_free_ports, find_program, run_server
from tests.support.web import serve_workspace

pytestmark = pytest.mark.server

PUBLIC_HOST = "reviews.example"
VERDICT = {"verdict": "fraud", "subjects": [{"kind": "reviewer", "user_id": "u1"}]}
NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        location / {{
            proxy_pass {upstream_url};
            proxy_set_header Host {host_header};
            proxy_set_header X-Forwarded-Proto $scheme;
        }}
    }}
}}
"""


@contextmanager
def serve_proxy(directory, upstream_url, host_header="$http_host"):
    """Yield the port of an nginx with a self-signed certificate for 127.0.0.1."""
    nginx, [port] = find_program("nginx"), find_free_ports(1)
    directory.mkdir()
    command = [
        find_program("openssl"),
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
    ]
    command += ["-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*command, "-keyout", "key.pem", "-out", "certificate.pem"],
        cwd=directory,
        check=True,
        capture_output=True,
    )
    config = NGINX_CONFIG.format(port=port, upstream_url=upstream_url, host_header=host_header)
    (directory / "nginx.conf").write_text(config)
    command = [nginx, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
    with run_server(
        command, directory, lambda: socket.create_connection(("127.0.0.1", port)).close(), user=None
    ):
        yield port


def create_proxy_client(directory, port):
    context = ssl.create_default_context(cafile=directory / "certificate.pem")
    return httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=context, trust_env=False, timeout=60)


def list_moderators(directory):
    return [decision.moderator for decision in VerdictLog(Workspace.open(directory)).list_decisions()]


def test_api_behind_proxy_enforces_tokens_and_origin(writable_site, tmp_path):
    tokens = TokenStore(Workspace.open(writable_site))
    moderator, reader = (
        tokens.create_token("dana", can_write=True),
        tokens.create_token("bi", can_write=False),
    )
    with (
        serve_workspace(writable_site, allowed_hosts=(PUBLIC_HOST,)) as url,
        serve_proxy(tmp_path / "nginx", url) as port,
        create_proxy_client(tmp_path / "nginx", port) as client,
    ):

        def post_verdict(token, **headers):
            headers |= {"host": PUBLIC_HOST, "authorization": f"Bearer {token}"}
            return client.post("/api/verdicts", json=VERDICT, headers=headers).status_code

        assert client.get("/", headers={"host": "other.example"}).status_code == 400
        assert [post_verdict(token) for token in ("wrong", reader, moderator)] == [401, 403, 201]
        assert post_verdict(moderator, origin="https://other.example") == 403
        tokens.revoke_token("dana")
        assert post_verdict(moderator) == 401
    assert list_moderators(writable_site) == ["dana"]


def test_proxy_to_server_without_tokens_exposes_nothing(site, tmp_path):
    with (
        serve_workspace(site) as url,
        serve_proxy(tmp_path / "nginx", url, "$proxy_host") as port,
        create_proxy_client(tmp_path / "nginx", port) as client,
    ):
        assert client.get("/api/dates").status_code == 401


@pytest.mark.browser
@pytest.mark.parametrize("host_header", ["$http_host", "$proxy_host"])
def test_browser_signs_in_decides_and_signs_out_behind_proxy(browser, writable_site, tmp_path, host_header):
    token = TokenStore(Workspace.open(writable_site)).create_token("dana", can_write=True)
    with (
        serve_workspace(writable_site, allowed_hosts=("localhost",)) as url,
        serve_proxy(tmp_path / "nginx", url, host_header) as port,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        page, page_url = context.new_page(), f"https://localhost:{port}/reviewer?id=u1"
        page.goto(page_url)
        for text in ("wrong", f" {token} "):
            expect(page.get_by_role("alert")).to_have_count(int(text != "wrong"))
            page.get_by_label("Token").fill(text)
            with page.expect_navigation():
                page.keyboard.press("Enter")
        assert page.url == page_url
        [cookie] = context.cookies()
        assert cookie["secure"] and cookie["httpOnly"]
        for selector in ("button[value=fraud]", "form[action='/sign-out'] button"):
            with page.expect_navigation():
                page.locator(selector).first.click()
        assert page.goto(page_url).status == 401
    assert list_moderators(writable_site) == ["dana"]


@pytest.mark.browser
def test_form_on_another_local_port_cannot_decide(browser, writable_site, tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        serve_workspace(writable_site) as url,
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as other_site,
        browser.new_context() as context,
    ):
        (tmp_path / "index.html").write_text(
            f'<form method="post" action="{url}/verdicts">'
            """<button name="fraud" value='{"kind": "reviewer", "user_id": "u1"}'>Send</button></form>"""
        )
        threading.Thread(target=other_site.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other_site.server_port}/")
        with page.expect_navigation() as navigation:
            page.get_by_role("button").click()
        other_site.shutdown()
        assert navigation.value.status == 403
    assert list_moderators(writable_site) == []
