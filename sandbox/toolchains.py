"""What the compilers and interpreters on the user's PATH need to read. It leaves secrets out."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from sandbox.limits import SCRATCH
from sandbox.packages import matching

# Of an installation, beside its `bin`. Not `etc`, `src` or `var`, where people keep their own.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "*-linux-gnu")
_OF_PROGRAMS = ("bin", "sbin", ".bin", "shims")
_IN_A_HOME = ("bin", "lib", "include")  # ~/.local/share holds keyrings
_WHOLE = ("release", "pkg/tool", "nvvm")  # telltales of a JDK, of Go and of CUDA
_MANAGED = ("shims", "versions", "installs", "libexec", "plugins", "*.d", "version", "bin", "lib")
_SETTINGS = ("java*", "ssl/openssl.cnf", "crypto-policies", "fonts", "maven", "ld.so.conf*", "R")
_USUAL = ("python", "python3", "cc", "g++", "clang", "cmake", "go", "java", "node", "mvn", "julia")
_CACHES = (".m2/repository", "go/pkg/mod", ".local/lib")  # of packages, in the home folder
_VARIABLES = (
    *("JAVA_HOME", "GOROOT", "CUDA_HOME", "RUSTUP_TOOLCHAIN", "PYENV_ROOT", "PYENV_VERSION"),
    *("CC", "CXX", "CONDA_PREFIX", "VIRTUAL_ENV"),
)


def search_path() -> list[str]:
    """The user's PATH, without what is relative."""
    return [entry for entry in dict.fromkeys(os.get_exec_path()) if os.path.isabs(entry)]


def programs_in(command: str, folder: Path | None) -> list[Path]:
    """The programs that a command may start: each word of it that names one, and the usual ones."""
    found = []
    words = re.findall(r"""[^\s;&|()'"=<>]+""", command.replace("/bin/activate", "/bin/python"))
    # A script or a tool such as make may start the folder's own virtualenv.
    marks = (
        (*matching(folder, "*/pyvenv.cfg"), *matching(folder, ".*/pyvenv.cfg")) if folder else ()
    )
    for word in dict.fromkeys((*words, *(f"{m.parent}/bin/python" for m in marks), *_USUAL)):
        place = str(folder / os.path.expanduser(word)) if folder and "/" in word else word
        if program := shutil.which(place, path=os.pathsep.join(search_path())):
            found.append(Path(os.path.abspath(program)))
    # The folder's own scripts run from its copy. A virtualenv in it is not copied.
    own = [path for path in found if folder and path.is_relative_to(folder)]
    return [p for p in found if p not in own or os.path.exists(p.parent.parent / "pyvenv.cfg")]


def readable(programs: list[Path]) -> Iterator[Path]:
    """The installations that PATH leads to, and those that `programs` belong to."""
    on_path = [Path(entry) for entry in search_path()]
    for folder in on_path:
        if folder.name in _OF_PROGRAMS:
            yield folder
        else:  # it may be a project, with secrets beside its scripts
            visible = (path for path in matching(folder, "*") if os.path.isfile(path))
            yield from (path for path in visible if os.access(path, os.X_OK))
    named = [path.parent for program in programs for path in (program, program.resolve())]
    for folder in dict.fromkeys((*on_path, *named)):
        prefix = folder.parent
        parts: tuple[str, ...] = ()
        if folder.name == "shims":  # of pyenv, rbenv, asdf or mise
            parts = _MANAGED
        elif folder.name == "bin" and any(os.path.exists(prefix / name) for name in _WHOLE):
            yield prefix
        elif folder.name == "bin":
            parts = _IN_A_HOME if prefix in (home(), home() / ".local") else _PARTS
        yield from (path for part in parts for path in matching(prefix, part))
    yield from (path for part in _SETTINGS for path in matching(Path("/etc"), part))
    yield from map(Path, home_links().values())
    yield from (_rustup() / part for part in ("toolchains", "settings.toml"))


def home_links() -> dict[str, str]:
    """Packages that the user has fetched, for a private home that holds none of their tokens."""
    cargo = Path(os.environ.get("CARGO_HOME") or home() / ".cargo")
    links = {name: home() / name for name in _CACHES}
    links |= {f".cargo/{name}": cargo / name for name in ("registry", "git")}
    settings = cargo / "config.toml"  # it names the mirror, under whose name the packages lie
    if os.access(settings, os.R_OK) and not re.search(rb"token|://[^/]*@", settings.read_bytes()):
        links[".cargo/config.toml"] = settings
    return {name: str(target) for name, target in links.items() if os.path.exists(target)}


def environment(memory_mb: int) -> dict[str, str]:
    variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    if os.path.isdir(_rustup()):
        variables |= {"RUSTUP_HOME": str(_rustup()), "RUSTUP_AUTO_INSTALL": "0"}
    java = f"-XX:MaxRAM={memory_mb}m -Djava.io.tmpdir={SCRATCH} -Duser.home={SCRATCH}"
    fixed = {"CARGO_NET_OFFLINE": "true", "GIT_CONFIG_NOSYSTEM": "1", "USER": "sandbox"}
    return variables | fixed | {"JAVA_TOOL_OPTIONS": java}


def home() -> Path:
    return Path(os.path.expanduser("~"))


def _rustup() -> Path:
    return Path(os.environ.get("RUSTUP_HOME") or home() / ".rustup")
