"""What an architect is shown of a folder beside the files that evolve."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from loaders.folders.workspace import Workspace

_MAP_LINES = 120
_MOST_REFERENCES = 12
_REFERENCE_BYTES = 100_000
_IMPORT = re.compile(r"(?m)^\s*(?:from|import|use|mod|pub mod|#\s*include)\b.*|require\(.*")
_BUILD_FILES = ("Makefile", "CMakeLists.txt", "Cargo.toml", "package.json", "pyproject.toml")


def folder_map(workspace: Workspace, seed: Mapping[str, str]) -> str:
    """The files that matter most by name, and the others by their folder."""
    sizes = {p: len(e.data) for p, e in workspace.snapshot.entries.items() if e.is_file}
    sizes |= {path: len(text) for path, text in seed.items()}
    crowd = Counter(path.rpartition("/")[0] for path in sizes)
    others = sorted(sizes, key=lambda path: (crowd[path.rpartition("/")[0]], path))
    ranked = list(dict.fromkeys((*seed, *references(workspace, seed), *others)))
    lines = [
        f"{'*' if p in seed else ' '} {p} ({sizes[p]:,} bytes)" for p in sorted(ranked[:_MAP_LINES])
    ]
    rest = Counter(path.partition("/")[0] if "/" in path else "." for path in ranked[_MAP_LINES:])
    lines += (f"  {folder}/ has {count:,} more files" for folder, count in rest.most_common(20))
    return "\n".join(lines)


def references(workspace: Workspace, seed: Mapping[str, str]) -> dict[str, str]:
    """Frozen files: what judges the seed, what it imports, and how it is built."""
    entries = workspace.snapshot.entries
    texts = {
        path: entry.data
        for path, entry in entries.items()
        if entry.is_file and path not in seed and 0 < len(entry.data) <= _REFERENCE_BYTES
    }
    imported = {w for t in seed.values() for i in _IMPORT.findall(t) for w in re.findall(r"\w+", i)}
    suffixes = {PurePosixPath(path).suffix for path in seed} | {".h", ".hpp"}
    used = [p for p in texts if (n := PurePosixPath(p)).stem in imported and n.suffix in suffixes]
    stems = [PurePosixPath(path).stem.encode() for path in seed]
    judges = [path for path in workspace.judges if path in texts]
    judges[1:] = sorted(judges[1:], key=lambda path: not any(s in texts[path] for s in stems))
    half = _MOST_REFERENCES // 2
    ranked = dict.fromkeys((*judges[:half], *used, *_BUILD_FILES, *judges[half:], "README.md"))
    shown = [path for path in ranked if path in texts and b"\0" not in texts[path]]
    return {path: texts[path].decode(errors="replace") for path in shown[:_MOST_REFERENCES]}
