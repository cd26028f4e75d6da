"""Python packages outside site-packages: those on PYTHONPATH, and those installed as editable."""

import ast
import contextlib
import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

_MAPPING = re.compile(r"^MAPPING\b[^=]*= *(\{.*\})$", re.MULTILINE)  # in setuptools' finders
_CODE = (".py", ".so")
_DEPTH = 3  # of namespace packages within each other


def matching(folder: Path, pattern: str) -> list[Path]:
    """Unlike `Path.glob`, it passes over what the user may not look into."""
    return [folder / name for name in sorted(glob.glob(pattern, root_dir=folder))]


def on_python_path() -> list[Path]:
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return [Path(entry).resolve() for entry in entries if entry]


def editable(site_packages: Iterable[Path]) -> Iterator[Path]:
    """The folders from which editable packages are imported. None of their hooks is run."""
    for site in site_packages:
        for file in (*matching(site, "*.pth"), *matching(site, "__editable__*_finder.py")):
            with contextlib.suppress(OSError, ValueError, SyntaxError):
                text = file.read_text("utf-8")
                if file.suffix == ".pth":
                    folders = [site / line for line in text.splitlines() if line.strip()]
                else:
                    mappings = map(ast.literal_eval, _MAPPING.findall(text))
                    folders = [Path(p).parent for found in mappings for p in found.values()]
                yield from (folder.resolve() for folder in folders if os.path.isdir(folder))


def importable(folder: Path, hidden: Collection[Path], depth: int = _DEPTH) -> Iterator[Path]:
    """Modules and packages, without the rest of their project, such as its .env and its data."""
    if os.path.isfile(folder):  # a zip
        yield folder
        return
    with contextlib.suppress(OSError):
        for path in sorted(folder.iterdir()):
            if path in hidden:
                continue
            if path.name.endswith((*_CODE, ".dist-info", ".egg-info")):
                yield path
            elif path.name.isidentifier() and os.path.isdir(path) and not path.is_symlink():
                held = (*hidden, Path.cwd())  # a run that has no name yet goes below the latter
                private = matching(path, ".env*") or any(h.is_relative_to(path) for h in held)
                if os.path.exists(path / "__init__.py") and not private:
                    yield path
                elif depth > 1 and not os.path.exists(path / "pyvenv.cfg"):
                    yield from importable(path, hidden, depth - 1)
