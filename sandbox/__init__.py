"""Run untrusted Python confined. docs/sandbox.md has the layers and the threat model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sandbox.errors import ChildFailed, SandboxError
from sandbox.kernel import Layers, layers
from sandbox.limits import STRICT, Limits, Profile

if TYPE_CHECKING:
    from sandbox.child import Child
    from sandbox.host import Sandbox

__all__ = [
    "STRICT",
    "Child",
    "ChildFailed",
    "Layers",
    "Limits",
    "Profile",
    "Sandbox",
    "SandboxError",
    "layers",
]


def __getattr__(name: str) -> Any:
    # The fork server imports this package too, and must not carry asyncio into every child.
    if name in ("Child", "Sandbox"):
        return getattr(import_module("sandbox.host"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
