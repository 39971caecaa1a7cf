"""Opens a source file as decompressed bytes, or as text in blocks of complete lines."""

import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import numpy as np
from isal import igzip, isal_zlib

from pipeline.common.errors import CrowdcredError, RunError

MAX_LINE_BYTES = 8_000_000
BLOCK_CHARACTERS = 1 << 18


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str  # the path or URL that the configuration matched, as shown in messages
    skip_bytes: int = 0  # the size of the leading lines that an earlier load read

    def build_error(
        self,
        code: str,
        message: str,
        error_type: type[CrowdcredError] = RunError,
        *,
        line: int | None = None,
        key: str | None = None,
        value: object = None,
    ) -> CrowdcredError:
        """Return an error whose message starts with the file's name and `line`."""
        location = f"{self.name}, line {line}" if line else self.name
        return error_type(
            f"{location}: {message}", code=code, path=self.name, line=line, key=key, value=value
        )

    def build_encoding_error(self, code: str, cause: str, line: int | None, example: str) -> CrowdcredError:
        message = (
            f'{cause}. Save the file as UTF-8, or set its encoding: encoding = "{example}" in '
            f"crowdcred.toml, or `init --encoding {self.name}={example}`."
        )
        return self.build_error(code, message, line=line, key="encoding")

    def build_line_length_error(self, line: int) -> CrowdcredError:
        message = (
            f"the line or record exceeds the limit of {MAX_LINE_BYTES:,} bytes. "
            "Save the file with one row on each line."
        )
        return self.build_error("line_too_long", message, line=line)


def is_gzipped(file: SourceFile) -> bool:
    with file.path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


@contextmanager
def open_bytes(file: SourceFile) -> Iterator[BinaryIO]:
    """Yield the decompressed content. Convert gzip and permission errors to RunError."""
    try:
        with igzip.open(file.path) if is_gzipped(file) else file.path.open("rb") as stream:
            yield cast(BinaryIO, stream)
    except EOFError, igzip.BadGzipFile, isal_zlib.error:  # type: ignore[misc]
        message = "the gzip file is truncated or damaged. Copy or download it again."
        raise file.build_error("damaged_gzip", message) from None
    except (PermissionError, IsADirectoryError, FileNotFoundError) as error:
        raise file.build_error("unreadable_file", f"cannot read the file: {error.strerror}.") from None


@contextmanager
def open_text(file: SourceFile, encoding: str, offset: int = 0) -> Iterator[TextIO]:
    """Yield the text from byte `offset`, with universal newlines."""
    with open_bytes(file) as stream:
        stream.seek(offset)
        try:
            yield io.TextIOWrapper(stream, encoding)
        except UnicodeError as error:
            line = None
            if isinstance(error, UnicodeDecodeError):  # error.object is the last chunk that was read
                line = count_lines(file, stream.tell() - len(error.object) + error.start) + 1
            cause = f"the text is not valid {encoding.removesuffix('-sig')}"
            raise file.build_encoding_error("invalid_encoding", cause, line, "cp1252") from None


def read_blocks(file: SourceFile, encoding: str, offset: int = 0, line: int = 1) -> Generator[str]:
    """Yield blocks of complete lines from byte `offset`, which is the start of line number `line`."""
    with open_text(file, encoding, offset) as text:
        while block := text.read(BLOCK_CHARACTERS):
            block = (block + text.readline(MAX_LINE_BYTES + 1)).removesuffix("\n")
            line += block.count("\n")
            if len(block.rpartition("\n")[2].encode()) > MAX_LINE_BYTES:
                raise file.build_line_length_error(line)
            line += 1
            yield block + "\n"


def count_lines(file: SourceFile, byte_count: int) -> int:
    """Count the line feeds in the first `byte_count` bytes."""
    with open_bytes(file) as stream:
        sizes = (min(1 << 20, byte_count - start) for start in range(0, byte_count, 1 << 20))
        chunks = (np.frombuffer(stream.read(size), np.uint8) for size in sizes)
        return sum(int(np.count_nonzero(chunk == ord("\n"))) for chunk in chunks)
