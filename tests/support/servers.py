"""Real PostgreSQL, MariaDB and S3 servers on loopback. A test is skipped if its server is not installed."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from signal import SIGKILL, SIGQUIT

import pytest
from sqlalchemy import NullPool, create_engine, make_url

PASSWORD = "s3cret-Passw0rd"
TIMEOUT_SECONDS = 120
# PostgreSQL and MariaDB refuse to run as root.
SERVER_USER = "nobody" if os.geteuid() == 0 else None


def find_program(name):
    directories = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(directories)) or pytest.skip(f"{name} is not installed")


def find_free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in sockets]


def execute_sql(url, *statements):
    """Run `statements` in autocommit mode, and return the rows of the last."""
    url = make_url(url)
    drivers = {"postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql", "sqlite": "sqlite"}
    engine = create_engine(url.set(drivername=drivers[url.drivername]), poolclass=NullPool)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        for statement in statements:
            result = connection.exec_driver_sql(statement)
        return [tuple(row) for row in result] if result.returns_rows else []


def create_database(server_url):
    name = f"test_{uuid.uuid4().hex[:12]}"
    execute_sql(server_url, f"create database {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"


@contextmanager
def create_data_directory():
    with tempfile.TemporaryDirectory(prefix="crowdcred-server-") as name:
        if SERVER_USER:
            shutil.chown(name, SERVER_USER)
        yield Path(name)


@contextmanager
def run_server(command, directory, check_ready, stop_signal=SIGKILL, user=SERVER_USER):
    log = directory / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=directory, user=user, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            try:
                check_ready()
                break
            except Exception as error:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}") from error
                time.sleep(0.2)
        yield
    finally:
        process.send_signal(stop_signal)
        process.wait()


@pytest.fixture(scope="session")
def postgres_server():
    initdb, [port] = Path(find_program("initdb")).resolve(), find_free_ports(1)
    with create_data_directory() as directory:
        (directory / "password").write_text(PASSWORD)
        options = ["-D", "data", "-U", "site", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8"]
        command = [initdb, *options, "--no-locale", "--no-sync"]
        subprocess.run(command, cwd=directory, user=SERVER_USER, check=True, capture_output=True)
        command = [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-Fk", ""]
        url = f"postgresql://site:{PASSWORD}@127.0.0.1:{port}/postgres"
        with run_server(command, directory, lambda: execute_sql(url, "select 1"), SIGQUIT):
            yield url


@pytest.fixture(scope="session")
def mysql_server():
    server, [port] = find_program("mariadbd"), find_free_ports(1)
    with create_data_directory() as directory:
        options = ["--no-defaults", f"--datadir={directory}/data", "--innodb-log-file-size=8M"]
        command = [find_program("mariadb-install-db"), *options, "--skip-test-db"]
        subprocess.run(command, cwd=directory, user=SERVER_USER, check=True, capture_output=True)
        (directory / "init.sql").write_text(f"grant all on *.* to site@'%' identified by '{PASSWORD}';\n")
        options += [f"--init-file={directory}/init.sql", f"--socket={directory}/socket"]
        options += ["--bind-address=127.0.0.1", f"--port={port}", "--character-set-server=utf8mb4"]
        url = f"mysql://site:{PASSWORD}@127.0.0.1:{port}/mysql"
        with run_server([server, *options], directory, lambda: execute_sql(url, "select 1")):
            yield url


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of a new, empty database."""
    return create_database(postgres_server)


@pytest.fixture
def mysql_url(mysql_server):
    """The URL of a new, empty database."""
    return create_database(mysql_server)


@pytest.fixture(scope="session")
def s3_server():
    """SeaweedFS. Yields a client, and points the AWS environment variables at the server."""
    weed, s3fs = find_program("weed"), pytest.importorskip("s3fs")
    roles = [f"{role}.port{grpc}" for role in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")]
    ports = find_free_ports(len(roles))
    endpoint = f"http://127.0.0.1:{ports[0]}"
    with create_data_directory() as directory, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("AWS_ACCESS_KEY_ID", "site")
        patch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
            patch.delenv(name, raising=False)
        credentials = [{"accessKey": "site", "secretKey": PASSWORD}]
        identity = {"name": "site", "credentials": credentials, "actions": ["Admin"]}
        (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.raftHashicorp"]
        command += ["-volume.max=200", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"]
        command += [f"-{role}={port}" for role, port in zip(roles, ports, strict=True)]
        client = s3fs.S3FileSystem(
            endpoint_url=endpoint, key="site", secret=PASSWORD, use_listings_cache=False
        )

        def check_ready():
            socket.create_connection(("127.0.0.1", ports[0])).close()
            client.makedirs("site", exist_ok=True)
            client.pipe("site/ready", b"ready")

        with run_server(command, directory, check_ready, user=None):
            yield client


@pytest.fixture
def s3_url(s3_server):
    """An empty prefix in a bucket of `s3_server`."""
    return f"s3://site/{uuid.uuid4().hex[:12]}"
