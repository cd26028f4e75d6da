"""The one place that turns a user's file into text."""

from __future__ import annotations

import codecs
import io
import os
import re
from dataclasses import dataclass
from typing import TextIO

from evolver.errors import BadInput

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CONTAINERS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\x1f\x8b": "gzip-compressed",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF",
}
_CHUNK = 2**20
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe2-\xe8][\x80-\xbf]{2}")
_FOREIGN_RUN = re.compile(rb"[\xa1-\xff]{6}")  # GBK or Cyrillic, never Western text


@dataclass(frozen=True)
class TextFile:
    """Bytes that are known to decode. A large file is read by lines, never held as one string."""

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
    data = _read_bytes(path, limit)
    for magic, kind in _CONTAINERS.items():
        if data.startswith(magic):
            raise BadInput(f"{path} is {kind}, not text; save it as plain text first")
    announced = _announced(data)
    encoding = announced or "utf-8"
    line = _first_bad_line(data, encoding)
    if line is None:
        return TextFile(data, encoding)
    if not announced and b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise BadInput(f"{path}, line {line}: a NUL byte, so this is a binary file, not text")
    if not announced and _is_western(data):
        return TextFile(data, "windows-1252")
    name = encoding.removesuffix("-sig").upper()
    raise BadInput(f"{path}, line {line}: not valid {name} text; save the file as UTF-8")


def _read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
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


def _announced(data: bytes) -> str | None:
    """The encoding that a BOM gives away, or the zero bytes of unmarked UTF-16."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    head = data[:_CHUNK]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(2 * min(even, odd), len(head) // 500, 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _first_bad_line(data: bytes, encoding: str) -> int | None:
    """Where the data stops being text in `encoding`."""
    decoder = codecs.getincrementaldecoder(encoding)()
    for start in range(0, len(data), _CHUNK):
        end = start + _CHUNK
        try:
            if "\0" not in decoder.decode(data[start:end], final=end >= len(data)):
                continue
        except UnicodeError:
            pass
        marked = data[:end].decode(encoding, "replace").replace("\0", "\ufffd")
        return marked.partition("\ufffd")[0].count("\n") + 1
    return None


def _is_western(data: bytes) -> bool:
    """False where Windows-1252 would garble damaged UTF-8, or another script."""
    if _UTF8_SEQUENCE.search(data) or _FOREIGN_RUN.search(data):
        return False
    return _first_bad_line(data, "windows-1252") is None
