"""How a user widens the sandbox, and which grant would have prevented a failure."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from sandbox.jail import SYSTEM
from sandbox.limits import Profile

_DENIED = re.compile(r"(?im)^.*(permission ?denied|not permitted|EACCES|AccessDenied).*$")
_PATH = re.compile(r"""'(/[^'\n]+)'|"(/[^"\n]+)"|(?<![\w.])(/[^\s'"`‘’:,;()]+)""")
_MISSING = re.compile(
    r"(?im)^.*(KeyError|NotPresent|unbound|undefined|not (set|found|defined)|missing|environ|"
    r"must be set|unset|required).*$"
)
_GPU = re.compile(r"(?i)\b(cuda|nvidia|nvml|rocm|gpus?)(\b|_|error)")
_NETWORK = re.compile(
    r"(?i)name resolution|resolve host|getaddrinfo|EAI_AGAIN|\b(socket|connect|urlopen)\b.{0,200}"
    r"(not permitted|EPERM)|not permitted.{0,200}\bsocket"
)
_MOST_HINTS = 5


@dataclass(frozen=True)
class Grants:
    """Names only. Each machine looks up the files and the values for itself."""

    read: tuple[str, ...] = ()  # absolute paths
    env: tuple[str, ...] = ()
    gpu: bool = False

    def __bool__(self) -> bool:
        return bool(self.read or self.env or self.gpu)

    def flags(self) -> list[str]:
        return [
            *(f"--allow-read {path}" for path in self.read),
            *(f"--allow-env {name}" for name in self.env),
            *["--allow-gpu"] * self.gpu,
        ]

    def masked(self, text: str) -> str:
        """Without the granted variables' values, as far as they look like secrets."""
        for name in self.env:
            value = os.environ.get(name, "")
            if len(value) >= 8 and re.search("KEY|TOKEN|SECRET|PASS|CREDENTIAL", name.upper()):
                text = text.replace(value, f"${name}")
        return text


def advice(output: str, profile: Profile) -> list[str]:
    """What the sandbox seems to have denied, by a failure's `output`, and what would allow it."""
    return list(dict.fromkeys(_advice(output, profile)))[:_MOST_HINTS]


def _advice(output: str, profile: Profile) -> Iterator[str]:
    allowed = [os.path.realpath(path) for path in (*SYSTEM, *profile.readable)]
    for line in _DENIED.finditer(output):
        # A shell or a compiler starts its message with its own path.
        for path in ["".join(groups) for groups in _PATH.findall(line[0])][-1:]:
            if os.path.exists(path) and not _is_within(os.path.realpath(path), allowed):
                yield f"The sandbox denied {path}; --allow-read {path} would let it be read."
            else:
                yield "The sandbox lets only the working folder and $TMPDIR be written to."
    for line in _MISSING.finditer(output):
        for name in re.findall(r"\b[A-Z][A-Z\d_]{2,}\b", line[0]):
            if name in os.environ and name not in {*profile.environment, "PATH", "HOME", "TMPDIR"}:
                yield f"The sandbox withheld the variable {name}; --allow-env {name} would pass it."
    if not profile.gpu and _GPU.search(output):
        yield "The sandbox hides the GPU; --allow-gpu would open it."
    if _NETWORK.search(output):
        yield "The sandbox has no network, and no grant opens it: fetch what is needed beforehand."


def _is_within(path: str, folders: list[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)
