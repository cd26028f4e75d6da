"""Several files as one canonical text, laid out as `head` prints them."""

import re
from collections.abc import Iterator, Mapping

SUFFIX = ".bundle"

_HEADER = re.compile(r"^==> (.*) <==\n", re.MULTILINE)
_LIKE_A_HEADER = re.compile(r"^(?=\\*==> .* <==$)", re.MULTILINE)
_ESCAPE = re.compile(r"^\\(?=\\*==> .* <==$)", re.MULTILINE)
_LONGEST_NAME, _LONGEST_PATH = 255, 1024  # bytes


class BundleError(ValueError):
    """The message says how to mend it."""


def pack(files: Mapping[str, str]) -> str:
    _check(files)
    escaped = {path: _LIKE_A_HEADER.sub(r"\\", text) for path, text in sorted(files.items())}
    return "".join(f"==> {path} <==\n{text}\n" for path, text in escaped.items())


def unpack(source: str) -> dict[str, str]:
    before, *parts = _HEADER.split(source)
    if before or not parts:
        raise BundleError("each file must start with a line such as ==> src/main.py <==")
    pairs = zip(parts[::2], parts[1::2], strict=True)
    files = {path: _ESCAPE.sub("", text.removesuffix("\n")) for path, text in pairs}
    if 2 * len(files) < len(parts):
        raise BundleError("a file is there twice")
    _check(files)
    return files


def places(source: str) -> Iterator[tuple[str, int] | None]:
    """For each line, its file and its number there. None for the lines between files."""
    for path, text in unpack(source).items():
        yield None
        lines = text.split("\n")
        yield from ((path, number) for number in range(1, len(lines)))
        yield (path, len(lines)) if lines[-1] else None


def folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _check(files: Mapping[str, str]) -> None:
    for path in files:
        parts = path.split("/")
        if (
            any(part.lower() in ("", ".", "..", ".git") for part in parts)
            or not path.isprintable()
            or re.search(r'[\\"]|^\w:|^~', path)
            or len(path.encode()) > _LONGEST_PATH
            or max(len(part.encode()) for part in parts) > _LONGEST_NAME
        ):
            raise BundleError(f"{path[:200]!r} is not a plain path inside the folder")
        if clash := next((above for above in folders_above(path) if above in files), None):
            raise BundleError(f"{clash} cannot be both a file and a folder")
