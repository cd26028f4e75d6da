"""What differs, for the chain, between kinds of source."""

from dataclasses import dataclass

from loaders.imports import STANDARD_IMPORTS


@dataclass(frozen=True, kw_only=True)
class Rules:
    imports: tuple[str, ...] = STANDARD_IMPORTS  # each with its public submodules
    allow_while: bool = False
    predefined: tuple[str, ...] = ()  # names that the runtime supplies, such as `_oracle`
    fix: bool = True  # off where the text must stay byte for byte

    def allows_import(self, module: str) -> bool:
        return any(module == name or module.startswith(f"{name}.") for name in self.imports)
