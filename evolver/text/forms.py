"""A candidate as files. Nothing else knows whether it is one file or a bundle of several."""

from __future__ import annotations

import difflib
import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from evolver.errors import BadInput
from evolver.text.addressing import Unaddressed, parts_of
from evolver.text.fences import fence
from evolver.text.merge import LINE, merge
from loaders import bundle

_LANGUAGES = {".py": "python", ".txt": "text", ".md": "markdown", "": "text"}
_FILE_BYTES = 2_000_000
_MOST_LISTED = 100

# The versions of one file that a reply describes, the likeliest first: (reply, text, path).
Reader = Callable[[str, str, str], Sequence[str]]


class FormError(ValueError):
    """A reply or some files make no candidate. The message says how to mend it."""


@dataclass(frozen=True)
class Form:
    """The candidate is the text of one file."""

    suffix: str
    addressing = ""  # tells an architect how to say which file it means

    def files(self, source: str) -> dict[str, str]:
        return {f"candidate{self.suffix}": source}

    def source(self, files: Mapping[str, str]) -> str:
        if len(files) != 1:
            raise FormError(f"a candidate is one file, and here are {len(files)}")
        return next(iter(files.values()))

    def write(self, source: str, folder: Path) -> None:
        for path, text in self.files(source).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode(errors="replace"))

    def read(self, path: Path, parent: str, skip: Collection[str] = ()) -> str:
        """From a file, or a folder such as `write` fills, less `skip`. Raises `BadInput`."""
        return _text(path / next(iter(self.files(parent))) if path.is_dir() else path)

    def show(
        self, source: str, room: int, about: str = "", rng: random.Random | None = None
    ) -> str:
        """For a prompt. If not all fits in `room`: the files that `about` names, then any."""
        return _fenced(source, self.suffix)

    def edit(self, source: str, reply: str, read: Reader) -> Sequence[str]:
        """The candidates that a reply may mean, the likeliest first."""
        return read(reply, source, "")

    def merge(self, base: str, ours: str, theirs: str) -> str | None:
        """Both sides' changes to `base`, or None where they conflict."""
        return merge(base, ours, theirs)

    def diff(self, before: str, after: str, old: str = "", new: str = "", context: int = 3) -> str:
        """A unified diff. `old` and `new` name the sides where there are no paths to do so."""
        sides = ([line.removesuffix("\n") for line in LINE.findall(s)] for s in (before, after))
        lines = difflib.unified_diff(next(sides), next(sides), old, new, n=context, lineterm="")
        return "".join(f"{line}\n" for line in lines)

    def places(self, source: str) -> Iterator[tuple[str, int] | None]:
        """For each line of `source`: its file, if that has a name, and its number there."""
        return (("", number) for number, _ in enumerate(LINE.findall(source), 1))

    def exported(self, folder: Path, name: str) -> Path:
        """Where a run's folder has the candidate of that name, such as `best`."""
        return folder / f"{name}{self.suffix}"


class Bundle(Form):
    addressing = (
        "Put a file's path on a line of its own before its edits, or before a fenced block that "
        "holds all of it. A unified diff will do too. One reply may change several files."
    )

    def files(self, source: str) -> dict[str, str]:
        try:
            return bundle.unpack(source)
        except bundle.BundleError:  # a rejected child can be any text
            return super().files(source)

    def source(self, files: Mapping[str, str]) -> str:
        try:
            return bundle.pack(files)
        except bundle.BundleError as error:
            raise FormError(str(error)) from None

    def read(self, path: Path, parent: str, skip: Collection[str] = ()) -> str:
        """Files that are not there stay as in `parent`. The contract judges the rest."""
        from loaders.folders.snapshot import MAX_FILES
        from loaders.folders.walk import walk

        files = self.files(parent)
        if path.suffix == self.suffix and not path.is_dir():
            return _text(path)
        if not path.is_dir():
            meant = [name for name in files if PurePosixPath(name).name == path.name]
            meant = [name for name in meant if path.resolve().match(name)] or meant
            if len(meant) != 1:
                raise BadInput(f"{path} is not clearly one of the candidate's files: give a folder")
            return self.source(files | {meant[0]: _text(path)})
        try:
            found = list(
                islice(walk(path.resolve(), [path.resolve() / n for n in skip]), MAX_FILES + 1)
            )
            if len(found) > MAX_FILES:
                raise BadInput(f"{path} holds more than {MAX_FILES:,} files")
            for name in (name for name, kind in found if kind == "file"):
                try:
                    files[name] = _text(path / name)
                except BadInput:
                    if name in files:  # else it is data, or something built
                        raise
            return self.source(files)
        except (OSError, FormError) as error:
            raise BadInput(f"{path}: {error}") from None

    def show(
        self, source: str, room: int, about: str = "", rng: random.Random | None = None
    ) -> str:
        files = self.files(source)
        order = rng.sample(list(files), len(files)) if rng else list(files)
        shown: dict[str, str] = {}
        for path in sorted(order, key=lambda path: PurePosixPath(path).name not in about):
            text = f"{path}\n{_fenced(files[path], PurePosixPath(path).suffix)}"
            if len(text) <= room or not shown:
                shown[path], room = text, room - len(text)
        texts = [text for _, text in sorted(shown.items())]
        if left := [path for path in files if path not in shown]:
            names = ", ".join(left[:_MOST_LISTED]) + ", …" * (len(left) > _MOST_LISTED)
            texts.append(f"There is no room here for its other files: {names}")
        return "\n\n".join(texts)

    def edit(self, source: str, reply: str, read: Reader) -> Sequence[str]:
        files = self.files(source)
        try:
            parts = parts_of(reply, files)
        except Unaddressed as error:
            raise FormError(str(error)) from None
        if not parts and len(files) == 1:
            [(path, text)] = files.items()
            return [self.source({path: version}) for version in read(reply, text, path)]
        if not parts:
            raise FormError(f"the reply changes no file. {self.addressing}")
        versions = {0: files, -1: dict(files)}  # each part as it is likeliest meant, and least
        for path, kind, text in parts:
            for choice, version in versions.items():
                if kind == "whole" and not (version.get(path, "").strip() and text.strip()):
                    version[path] = f"{text}\n"
                elif path not in version:
                    raise FormError(f"{path} is not among the files that may change")
                elif kind == "removal":
                    del version[path]
                else:
                    part = fence(text) if kind == "whole" else text
                    found = read(part, version[path], path)
                    version[path] = found[0 if kind == "whole" else choice]
        return list(dict.fromkeys(map(self.source, versions.values())))

    def merge(self, base: str, ours: str, theirs: str) -> str | None:
        sides = [self.files(source) for source in (base, ours, theirs)]
        merged = {}
        for path in {path for side in sides for path in side}:
            was, one, other = (side.get(path) for side in sides)
            text = other if one == was else one
            if len({was, one, other}) == 3:
                if was is None or one is None or other is None:
                    return None
                if (text := merge(was, one, other)) is None:
                    return None
            if text is not None:
                merged[path] = text
        try:
            return self.source(merged)
        except FormError:
            return None

    def diff(self, before: str, after: str, old: str = "", new: str = "", context: int = 3) -> str:
        return patch(self.files(before), self.files(after), context)

    def places(self, source: str) -> Iterator[tuple[str, int] | None]:
        return bundle.places(source)

    def exported(self, folder: Path, name: str) -> Path:
        return folder / name


def form_of(suffix: str) -> Form:
    """By a contract's `suffix`, which a run's journal has too."""
    return Bundle(suffix) if suffix == bundle.SUFFIX else Form(suffix)


def patch(before: Mapping[str, str], after: Mapping[str, str], context: int = 3) -> str:
    """For `git apply` and `patch -p1`. With git's own headers, git would look at its top folder."""
    lines: list[str] = []
    for path in sorted({*before, *after}):
        end = "\t" * (" " in path)
        old = f"a/{path}{end}" if path in before else "/dev/null"
        new = f"b/{path}{end}" if path in after else "/dev/null"
        was, now = (LINE.findall(side.get(path, "")) for side in (before, after))
        lines += difflib.unified_diff(was, now, old, new, n=context) if was != now else ()
    unended = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + unended for line in lines)


def without_labels(diff: str) -> str:
    """Less its first two lines where they only name the sides, and no file."""
    return diff if diff.startswith(("--- a/", "--- /dev/null")) else diff.split("\n", 2)[-1]


def _fenced(text: str, suffix: str) -> str:
    return fence(text, _LANGUAGES.get(suffix, suffix.lstrip(".")))


def _text(path: Path) -> str:
    """Byte for byte, since frozen text must stay so."""
    try:
        if not path.is_file():
            raise BadInput(f"there is no file {path}")
        if path.stat().st_size > _FILE_BYTES:
            raise BadInput(f"{path} is larger than {_FILE_BYTES:,} bytes")
        if b"\0" not in (data := path.read_bytes()):
            return data.decode()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        pass
    raise BadInput(f"{path} is not UTF-8 text: save it as that")
