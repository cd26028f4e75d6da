"""The one place that turns a user's file into text."""

from __future__ import annotations

import codecs
import os
import re
from dataclasses import dataclass

from evolver.errors import BadInput

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_CONTAINERS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\x1f\x8b": "gzip-compressed",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF",
}
_SAMPLE = 65_536
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
_FOREIGN_RUN = re.compile(rb"[\xa1-\xff]{6}")  # GBK or Cyrillic, never Western text


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str


def read_text(path: str | os.PathLike[str], *, limit: int) -> str:
    """The text of a file of at most `limit` bytes, with no BOM and with `\\n` as its line end."""
    return decode_file(path, limit=limit).text


def decode_file(path: str | os.PathLike[str], *, limit: int) -> Decoded:
    """As `read_text`, and say which encoding it was."""
    data = _read_bytes(path, limit)
    for magic, kind in _CONTAINERS.items():
        if data.startswith(magic):
            raise BadInput(f"{path} is {kind}, not text; save it as plain text first")
    encoding = _announced(data) or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if _announced(data) or not (text := _western(data)):
            if encoding == "utf-8" and b"\0" in data:
                raise BadInput(f"{path} is a binary file, not text") from None
            line = data[: error.start].decode(encoding, "replace").count("\n") + 1
            raise BadInput(
                f"{path}, line {line}: not valid {encoding.upper()}; save the file as UTF-8"
            ) from None
        encoding = "windows-1252"
    if "\0" in text:
        raise BadInput(f"{path} is a binary file, not text")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return Decoded(text.lstrip("\ufeff"), encoding)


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
    even, odd = data[0:_SAMPLE:2].count(0), data[1:_SAMPLE:2].count(0)
    if max(even, odd) > max(2 * min(even, odd), min(len(data), _SAMPLE) // 200):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _western(data: bytes) -> str:
    """The data as Windows-1252; empty where that would garble damaged UTF-8 or another script."""
    if _UTF8_SEQUENCE.search(data) or _FOREIGN_RUN.search(data):
        return ""
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        return ""
