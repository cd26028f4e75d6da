"""How a candidate reaches its agent: as a value, in a temp file, or in a file held in memory."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from archive.hashing import sha256, short
from evolver.errors import BadInput, RunInterrupted
from evolver.settings.prompt import Cleanup, Execution

FILE_VALUES = frozenset({"prompt_file", "prompt_dir", "prompt_name"})
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_LONGEST_NAME = 255  # bytes


def fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a placeholder inside a value stays text."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


@dataclass
class Staged:
    values: dict[str, str] = field(default_factory=dict)  # those of `FILE_VALUES` that exist
    descriptors: tuple[int, ...] = ()  # for a command to inherit
    succeeded: bool = False


@dataclass(frozen=True, kw_only=True)
class Stage:
    execution: Execution
    original: Path  # never written to
    cleanup: Cleanup = "auto"
    template: str = "{name}{suffix}"
    folder: str | None = None  # None for the system's

    def __post_init__(self) -> None:
        name = self._file_name("")
        if re.search(r"[/\\]", name) or name in ("", ".", ".."):
            raise BadInput(f"--file-template must be a file's name with no folder: {name!r}")
        if unknown := PLACEHOLDER.search(fill(self.template, dict.fromkeys(self._fields(""), ""))):
            raise BadInput(
                f"--file-template has {unknown[0]}; it knows {{name}}, {{suffix}}, {{id}} and "
                "{timestamp}"
            )
        if len(os.fsencode(name)) > _LONGEST_NAME:
            raise BadInput("--file-template gives a name that is too long for a file")
        if self.execution == "memory_overlay" and not hasattr(os, "memfd_create"):
            raise BadInput("--execution memory_overlay needs Linux; use temp_file")

    @contextmanager
    def holding(self, text: str, files: Mapping[str, str] | None = None) -> Iterator[Staged]:
        """`files` are the parts of `text`, where it is several prompts."""
        if self.execution == "variable":
            yield Staged(_file_values(self.original))
        else:
            hold = partial(self._on_disk, files) if self.execution == "temp_file" else _in_memory
            with hold(text) as staged:
                yield staged

    @contextmanager
    def _on_disk(self, files: Mapping[str, str] | None, text: str) -> Iterator[Staged]:
        """In a folder of its own, since an agent may load every file that lies beside it."""
        staged, folder = Staged(), None
        try:
            try:
                if self.folder:
                    os.makedirs(self.folder, exist_ok=True)
                folder = tempfile.mkdtemp(prefix=f"evolver-{short(sha256(text))}-", dir=self.folder)
                for name, part in (files or {self._file_name(text): text}).items():
                    path = Path(folder, name)
                    path.write_bytes(part.encode(errors="replace"))
                    path.chmod(0o400)
            except OSError as error:
                raise RunInterrupted(f"cannot write a temp file: {error}") from error
            staged.values = _file_values(path)
            yield staged
        finally:
            kept = {"auto": False, "keep": True, "conditional": not staged.succeeded}
            if folder and not kept[self.cleanup]:
                shutil.rmtree(folder, ignore_errors=True)

    def _file_name(self, text: str) -> str:
        return fill(self.template, self._fields(text))

    def _fields(self, text: str) -> dict[str, str]:
        return {
            "name": self.original.stem,
            "suffix": self.original.suffix,
            "id": short(sha256(text)),
            "timestamp": str(int(time.time())),
        }


@contextmanager
def _in_memory(text: str) -> Iterator[Staged]:
    with open(os.memfd_create("prompt"), "wb") as file:
        file.write(text.encode(errors="replace"))
        file.flush()
        yield Staged({"prompt_file": f"/dev/fd/{file.fileno()}"}, (file.fileno(),))


def _file_values(path: Path) -> dict[str, str]:
    return {"prompt_file": str(path), "prompt_dir": str(path.parent), "prompt_name": path.stem}
