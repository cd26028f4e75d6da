"""The two ways a confined run goes wrong: by the child's fault, or by the sandbox's."""

from typing import Literal

Kind = Literal["raised", "timeout", "memory", "limit", "crashed", "too large", "bad frame"]


class SandboxError(Exception):
    """Trouble of the sandbox itself. It says nothing about any candidate."""


class ChildFailed(Exception):
    """The child's own doing, and so its result. Only after `raised` can it be called again."""

    def __init__(self, kind: Kind, cause: str) -> None:
        super().__init__(kind, cause)
        self.kind = kind
        self.cause = cause

    def __str__(self) -> str:
        return self.cause
