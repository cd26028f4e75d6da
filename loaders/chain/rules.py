"""What differs, for the chain, between kinds of source."""

from dataclasses import dataclass

from loaders.imports import PROTOCOL_MODULES, STANDARD_IMPORTS


@dataclass(frozen=True, kw_only=True)
class Rules:
    imports: tuple[str, ...] = STANDARD_IMPORTS  # a library's submodules come with it
    allow_while: bool = False
    predefined: tuple[str, ...] = ()  # names that the runtime supplies, such as `_oracle`
    fix: bool = True  # off where the text must stay byte for byte

    def allows_import(self, module: str) -> bool:
        root = module.partition(".")[0]
        return module in self.imports or (root in self.imports and root not in PROTOCOL_MODULES)
