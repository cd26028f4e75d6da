"""Which files of a folder evolve, and what a child may do to them."""

import ast
import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from loaders import bundle
from loaders.chain.syntax import tree_if_python
from loaders.contract import Checked, Rejection
from loaders.folders.snapshot import Snapshot
from loaders.programs import checks
from loaders.programs.regions import END, START, Regions, split

MAX_CHARACTERS = 2_000_000  # of all the files that evolve


def chosen(snapshot: Snapshot, globs: tuple[str, ...], only: str | None = None) -> dict[str, str]:
    """The text files that `globs` name, else those with markers. Raises `ValueError`."""
    files = {}
    for path, entry in snapshot.entries.items():
        named = matches(globs, path) if globs else START.encode() in entry.data
        named = path == only if only else named
        if not (named and entry.is_file) or b"\0" in entry.data:
            continue
        if not (globs or only) and (path.startswith("README") or not _has_markers(entry.data)):
            continue
        try:
            files[path] = entry.data.decode()
        except UnicodeDecodeError:
            raise ValueError(f"{path} is to evolve, so save it as UTF-8") from None
    return files


def matches(globs: tuple[str, ...], path: str) -> bool:
    """The last glob that fits decides. One that starts with `!` takes files out."""
    fitting = (glob for glob in reversed(globs) if _spec(glob.removeprefix("!")).match_file(path))
    return not next(fitting, "!").startswith("!")


@lru_cache(maxsize=256)
def _spec(glob: str) -> GitIgnoreSpec:
    """Anchored, as in a shell: `*.py` must not reach into `tests`."""
    return GitIgnoreSpec.from_lines(["/**" if glob == "." else f"/{glob.removeprefix('./')}"])


def _has_markers(data: bytes) -> bool:
    regions = split(data.decode(errors="replace").removeprefix("\ufeff"))
    return isinstance(regions, Rejection) or bool(regions.marker_lines)


@dataclass(frozen=True)
class FolderRules:
    snapshot: Snapshot
    seed: Mapping[str, str] = field(repr=False)
    globs: tuple[str, ...] = ()

    def brief(self) -> list[str]:
        adding = "You may add no file."
        if self.globs:
            adding = f"You may add a file whose path matches {' '.join(self.globs)}."
        rules = [
            f"Only the files marked * in the map below may change, and none may be removed. "
            f"{adding} All else is frozen, the tests and the benchmark above all."
        ]
        if any(isinstance(r := split(t), Regions) and r.marker_lines for t in self.seed.values()):
            rules.append(
                f"In a file with {START} and {END}, change only the text between them. The "
                "markers' lines and the text outside them must stay exactly as they are."
            )
        return rules

    def validate(self, source: str) -> Checked:
        """Copies of frozen files are dropped, so a whole folder may be handed in."""
        try:
            files = bundle.unpack(source)
        except bundle.BundleError as error:
            return Checked(source, Rejection("contract", None, str(error)))
        faults = {path: self._misplaced(path) for path in files if path not in self.seed}
        refused = [
            fault for path, fault in faults.items() if fault and not self._is_frozen(path, files)
        ]
        refused += (f"{path} may not be removed" for path in self.seed if path not in files)
        # What is repaired is the child as far as it was allowed.
        files = dict(self.seed) | {path: t for path, t in files.items() if not faults.get(path)}
        if (size := sum(map(len, files.values()))) > MAX_CHARACTERS:
            refused.append(f"the files have {size:,} characters; the limit is {MAX_CHARACTERS:,}")
        if refused:
            return Checked(bundle.pack(files), Rejection("contract", None, refused[0]))
        mended = {}
        for path, text in files.items():
            checked = self.validate_file(path, text)
            if found := checked.rejection:
                where = f"{path}, line {found.line}" if found.line else path
                fault = Rejection(found.stage, None, f"{where}: {found.message}")
                return Checked(bundle.pack(files), fault)
            mended[path] = checked.source
        return Checked(bundle.pack(mended))

    def validate_file(self, path: str, text: str) -> Checked:
        if path not in self.seed:
            text = text or "\n"  # a plain patch cannot add an empty file
        return checks.check_project_file(text, self.seed.get(path), PurePosixPath(path).suffix)

    def _misplaced(self, path: str) -> str | None:
        entries, borrowed = self.snapshot.entries, self.snapshot.borrowed
        blocked = (
            above in borrowed or (above in entries and not entries[above].is_folder)
            for above in bundle.folders_above(path)
        )
        if path in entries or any(f"{lent}/".startswith(f"{path}/") for lent in borrowed):
            return f"{path} is frozen; leave it as it is"
        if any(blocked):
            return f"{path} does not lie in a folder that may change"
        if not matches(self.globs, path):
            allowed = f"only where its path matches {' '.join(self.globs)}"
            return f"{path} is new, and a file may be added {allowed if self.globs else 'nowhere'}"
        return None

    def _is_frozen(self, path: str, files: Mapping[str, str]) -> bool:
        entry = self.snapshot.entries.get(path)
        return entry is not None and entry.data == files[path].encode(errors="replace")


def fingerprint(files: Iterable[tuple[str, str]]) -> str:
    hashes = {path: _fingerprint(text, PurePosixPath(path).suffix) for path, text in files}
    return hashlib.sha256(json.dumps(hashes, sort_keys=True).encode()).hexdigest()


@lru_cache(maxsize=1024)
def _fingerprint(text: str, suffix: str) -> str:
    """Docstrings count, and so do the `#` lines of other texts: they may be parts of a prompt."""
    if suffix in checks.BRACED:
        return checks.fingerprint(text, suffix)
    tree = tree_if_python(text) if suffix == ".py" else None
    meant = ast.dump(tree) if tree else text.strip()
    return hashlib.sha256(meant.encode(errors="replace")).hexdigest()
