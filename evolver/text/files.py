"""The one place that turns a user's file into text."""

from __future__ import annotations

import codecs
import io
import os
from dataclasses import dataclass
from typing import TextIO

from charset_normalizer import from_bytes

from evolver.errors import BadInput

# With "ascii" among them, the library takes clean UTF-8 at once and weighs no rival against it.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252", "gb18030"]
_CONTAINERS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\x1f\x8b": "gzip-compressed",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF",
}


@dataclass(frozen=True)
class TextFile:
    """Bytes that are known to decode, so that a large file can be read by lines."""

    data: bytes
    encoding: str

    def open(self) -> TextIO:
        return io.TextIOWrapper(io.BytesIO(self.data), self.encoding)

    def read(self) -> str:
        return self.open().read().lstrip("\ufeff")


def read_text(path: str | os.PathLike[str], *, limit: int) -> str:
    """The text of a file of at most `limit` bytes, with no BOM and with `\\n` as its line end."""
    return load_text(path, limit=limit).read()


def load_text(path: str | os.PathLike[str], *, limit: int) -> TextFile:
    return decode(read_bytes(path, limit=limit), path)


def decode(data: bytes, name: str | os.PathLike[str]) -> TextFile:
    for magic, kind in _CONTAINERS.items():
        if data.startswith(magic):
            raise BadInput(f"{name} is {kind}, not text; save it as plain text first")
    found = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if found is None or "\0" in str(found):
        raise BadInput(f"{name} is binary, or text in an unknown encoding; save it as UTF-8")
    encoding = codecs.lookup(found.encoding).name
    return TextFile(data, "utf-8-sig" if found.bom and encoding == "utf-8" else encoding)


def read_bytes(path: str | os.PathLike[str], *, limit: int) -> bytes:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = file.read(size or limit + 1) if size <= limit else b""
    except FileNotFoundError:
        raise BadInput(f"{path}: no such file") from None
    except IsADirectoryError:
        raise BadInput(f"{path} is a folder, not a file") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}") from None
    if max(size, len(data)) > limit:
        raise BadInput(f"{path} is too large: the limit is {limit:,} bytes")
    return data
