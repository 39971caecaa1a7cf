"""The home directory of the workspace's Airflow, its secrets, and the environment that selects it."""

import json
import os
import secrets
import sys
from base64 import urlsafe_b64encode
from configparser import ConfigParser
from configparser import Error as ConfigError
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from pipeline.common.errors import UsageError
from pipeline.config.workspace import SETTINGS_FILE, Workspace
from pipeline.orchestration.deployments import WORKSPACE_VARIABLE

HOST = "127.0.0.1"
USER = "admin"

INITIAL_CONFIG = """\
# Airflow's settings for this workspace; add any others here. `crowdcred airflow` itself sets
# the address, the database, the executor, the login and the DAGs folder.
[core]
fernet_key = {fernet_key}
parallelism = 2

[api]
secret_key = {secret_key}

[api_auth]
jwt_secret = {jwt_secret}

[scheduler]
scheduler_idle_sleep_time = 0.5

[workers]
execution_api_timeout = 60

[dag_processor]
parsing_processes = 1
print_stats_interval = 0

[logging]
# Suppresses the periodic messages of an idle instance.
namespace_levels =
    airflow.dag_processing=WARNING
    airflow.jobs.scheduler_job_runner=WARNING
    airflow.jobs.triggerer_job_runner=WARNING
    airflow.models.dag=WARNING
    airflow.serialization=WARNING
    http.access=WARNING
"""
# Unless airflow.cfg sets them. With Airflow's 300 s, a killed task would hold the only slot that long.
SCHEDULER_DEFAULTS = {"task_instance_heartbeat_timeout": "45", "orphaned_tasks_check_interval": "15"}


@dataclass(frozen=True)
class AirflowHome:
    workspace: Workspace
    port: int

    def __post_init__(self) -> None:
        if {"%", "?"} & set(str(self.directory)):  # Airflow would put its files elsewhere
            raise UsageError(
                f"Airflow does not support % or ? in a path. Rename or move {self.workspace.root}.",
                code="unsupported_path",
                path=self.workspace.root,
            )
        self._get_database_url()

    @property
    def directory(self) -> Path:
        return self.workspace.state / "airflow"

    @property
    def passwords(self) -> Path:
        return self.directory / "passwords.json"

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def log_directory(self) -> Path:
        return self.directory / "logs"

    def get_log_path(self, component: str) -> Path:
        return self.log_directory / f"{component}.log"

    def create_files(self) -> None:
        """Create the directory and the secrets with owner-only access. Existing files are kept."""
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.directory.chmod(0o700)
        self.log_directory.mkdir(exist_ok=True)
        config = INITIAL_CONFIG.format(
            fernet_key=urlsafe_b64encode(secrets.token_bytes(32)).decode(),
            secret_key=secrets.token_hex(32),
            jwt_secret=secrets.token_hex(64),
        )
        _create_private_file(self.directory / "airflow.cfg", config)
        _create_private_file(self.passwords, json.dumps({USER: secrets.token_urlsafe(18)}) + "\n")

    def build_command(self, module: str, *arguments: str) -> list[str]:
        """Run a module of this package with this interpreter, which need not be on PATH."""
        return [sys.executable, "-P", "-m", f"{__package__}.{module}", *arguments]

    def build_environment(self) -> dict[str, str]:
        """Variables meant for another Airflow are dropped, because they might name its database."""
        dropped_prefixes = ("AIRFLOW__", WORKSPACE_VARIABLE)
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(dropped_prefixes)
        }
        config = ConfigParser(interpolation=None, strict=False)
        with suppress(ConfigError):  # Airflow reports it
            config.read(self.directory / "airflow.cfg", encoding="utf-8")
        for option, value in SCHEDULER_DEFAULTS.items():
            inherited[f"AIRFLOW__SCHEDULER__{option.upper()}"] = config.get(
                "scheduler", option, fallback=value
            )
        no_proxy = ",".join(filter(None, [HOST, inherited.get("no_proxy") or inherited.get("NO_PROXY")]))
        return inherited | {
            WORKSPACE_VARIABLE: str(self.workspace.root),
            "no_proxy": no_proxy,
            "AIRFLOW_HOME": str(self.directory),
            "AIRFLOW_CONFIG": str(self.directory / "airflow.cfg"),
            "AIRFLOW__API__HOST": HOST,
            "AIRFLOW__API__PORT": str(self.port),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "AIRFLOW__CORE__DAGS_FOLDER": str(files("pipeline.dags")),
            "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "False",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.passwords),
            "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(self.directory / "bundles"),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": self._get_database_url(),
            "AIRFLOW__SCHEDULER__ENABLE_HEALTH_CHECK": "False",  # it would listen on every interface
        }

    def _get_database_url(self) -> str:
        if (url := self.workspace.settings.airflow.database) is None:
            return f"sqlite:///{self.directory / 'airflow.db'}?timeout=60"
        scheme, _, address = url.partition("://")
        if scheme.partition("+")[0] not in ("postgresql", "postgres") or not address:
            raise UsageError(
                f"{self.workspace.root / SETTINGS_FILE}: `airflow.database` must look like "
                '"postgresql://user@host:5432/name". Leave it out for SQLite.',
                code="invalid_database_url",
                key="airflow.database",
            )
        if not find_spec("psycopg"):
            raise UsageError(
                "PostgreSQL needs its driver. Install crowdcred with the extra [postgres].",
                code="missing_extra",
            )
        return f"postgresql+psycopg://{address}"


def _create_private_file(file: Path, initial_text: str) -> None:
    file.touch(mode=0o600)
    file.chmod(0o600)
    if not file.stat().st_size:
        file.write_text(initial_text, encoding="utf-8")
