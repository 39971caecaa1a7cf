"""Reads synthetic files with the real reader, and runs `init` on them."""

import tomllib
from dataclasses import dataclass

import duckdb
import pytest

from pipeline.config.sources import SOURCE_KINDS
from pipeline.sources.files.reader import SourceFile, read_source

DEFAULT_COLUMNS = {"reviews": "user_id, item_id, rating, reviewed_at, text", "reference": "item_id, score"}


@dataclass
class ReadResult:
    rows: list
    rejects: list  # (line, reason, raw)
    counts: list
    file_numbers: list

    def get_column(self, index):
        return [row[index] for row in self.rows]


@pytest.fixture(scope="session")
def connection():
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 2}) as connection:
        yield connection.execute("set timezone = 'UTC'")


@pytest.fixture(scope="session")
def read(connection, tmp_path_factory):
    """read("reviews", content, ..., **settings), where a content is text, bytes or a path."""

    def read_contents(
        kind, *contents, name="data.csv", skip_bytes=0, select=None, memory_limit=10**12, **settings
    ):
        files = []
        for content in contents:
            path = content
            if isinstance(content, str | bytes):
                path = tmp_path_factory.mktemp("source") / "content"
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            files.append(SourceFile(path, name, skip_bytes))
        scale = {"scale": (1, 5)} if kind in ("reviews", "reference") else {}
        source = SOURCE_KINDS[kind](path=name, **scale | settings)
        counts = read_source(
            connection, source, files, tmp_path_factory.getbasetemp() / "scratch", memory_limit
        )
        columns = select or DEFAULT_COLUMNS.get(kind, "* exclude (file_no, position)")
        rows = connection.execute(
            f"select file_no, {columns} from incoming order by file_no, position"
        ).fetchall()
        rejects = connection.execute(
            "select line, reason, raw from incoming_rejects order by file_no, line"
        ).fetchall()
        assert sum(file_counts.rejected for file_counts in counts) == len(rejects)
        if kind == "reviews":
            assert sum(each.read - each.rejected - each.unrated for each in counts) == len(rows)
        return ReadResult([row[1:] for row in rows], rejects, counts, [row[0] for row in rows])

    return read_contents


@pytest.fixture
def try_init(cli, tmp_path):
    """Write `files` (None keeps an existing one), run `init` on them, and return the command's result."""

    def run_init(files, *options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            if content is not None:
                (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return cli("init", *(tmp_path / name for name in files), "--workspace", tmp_path, *options)

    return run_init


@pytest.fixture
def init(try_init, tmp_path):
    """Like `try_init`, but assert success, and return the settings and the output."""

    def run_init(files, *options):
        result = try_init(files, *options)
        assert result.status == 0, result.err
        return tomllib.loads((tmp_path / "crowdcred.toml").read_text(encoding="utf-8")), result.out

    return run_init
