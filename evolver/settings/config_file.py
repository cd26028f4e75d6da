"""Read a YAML, JSON or TOML file as plain data."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evolver.errors import BadInput
from evolver.text.files import read_text

if TYPE_CHECKING:
    import yaml

MAX_BYTES = 100_000
MAX_DEPTH = 16
MAX_VALUES = 10_000  # once YAML's aliases are expanded

_TOO_DEEP = f"nested more than {MAX_DEPTH} deep"
_TOKEN = re.compile(
    r'(?s:""".*?"""|\'\'\'.*?\'\'\')|"(?:[^"\\\n]|\\.)*+"?|\'[^\'\n]*+\'?|#.*|[\[\]{}.,=\n]'
)


class ConfigFile:
    """YAML's scalars stay text, since only a setting knows whether `no` or `1.10` is a name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = read_text(path, limit=MAX_BYTES)
        self._values = 0
        parsers = {
            ".yaml": self._yaml,
            ".yml": self._yaml,
            ".json": self._json,
            ".toml": self._toml,
        }
        if path.suffix.lower() not in parsers:
            raise BadInput(f"{path}: a config file's name ends in .yaml, .yml, .json or .toml")
        data = parsers[path.suffix.lower()]() if self._text.strip() else None
        if not isinstance(data, dict | None):
            raise BadInput(f"{path} must hold keys with values, such as `generations: 5`")
        self.data: dict[str, Any] = data or {}

    def where(self, key: str) -> str:
        """The file, and the last line that sets `key`."""
        pattern = re.compile(rf"""(?<![^\s{{,\[.])["']?{re.escape(key)}["']?[ \t]*[:=\].]""")
        lines = enumerate(self._text.split("\n"), 1)
        found = [n for n, line in lines if pattern.search(line.partition("#")[0])]
        return f"{self.path}, line {found[-1]}" if found else str(self.path)

    def _fault(self, line: int, cause: str) -> BadInput:
        return BadInput(f"{self.path}, line {line}: {cause}")

    def _table(self, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in pairs:
            if key in table:
                raise BadInput(f"{self.where(key)}: {key[:60]!r} is given twice")
            table[key] = value
        return table

    def _refuse_nesting(self) -> None:
        """Before the parser sees it: brackets make it recurse, and dotted keys make it crawl."""
        depth = dots = 0
        for match in _TOKEN.finditer(self._text):
            token = match[0]
            depth += (token in ("[", "{")) - (token in ("]", "}"))
            dots = 0 if token in (",", "=", "\n") else dots + (token == ".")
            if max(depth, dots) > MAX_DEPTH:
                raise self._fault(self._text.count("\n", 0, match.start()) + 1, _TOO_DEEP)

    def _json(self) -> Any:
        self._refuse_nesting()
        try:
            return json.loads(self._text, object_pairs_hook=self._table)
        except json.JSONDecodeError as error:
            raise self._fault(error.lineno, f"not valid JSON: {error.msg}") from None
        except ValueError:
            raise BadInput(f"{self.path} holds a number that is too long") from None

    def _toml(self) -> Any:
        self._refuse_nesting()
        try:
            return tomllib.loads(self._text)
        except ValueError as error:
            cause, _, place = str(error).partition(" (at ")
            line = re.match(r"line (\d+)", place)
            number = int(line[1]) if line else self._text.rstrip().count("\n") + 1
            raise self._fault(number, f"not valid TOML: {cause}") from None

    def _yaml(self) -> Any:
        import yaml

        try:
            depth = 0
            for event in yaml.parse(self._text, yaml.SafeLoader):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_DEPTH and event.start_mark:
                    raise self._fault(event.start_mark.line + 1, _TOO_DEEP)
            root = yaml.compose(self._text, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            # Not the whole error: it quotes the line, which may hold a key.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._fault(line, f"not valid YAML: {error.problem}") from None
        except yaml.reader.ReaderError as error:
            line = self._text.count("\n", 0, error.position) + 1
            raise self._fault(line, f"not valid YAML: {error.reason}") from None
        return self._plain(root, 0) if root else None

    def _plain(self, node: yaml.Node, depth: int) -> Any:
        import yaml

        line = node.start_mark.line + 1
        self._values += 1
        if self._values > MAX_VALUES:
            raise self._fault(line, f"more than {MAX_VALUES:,} values, with aliases expanded")
        if depth > MAX_DEPTH:
            raise self._fault(line, _TOO_DEEP)
        if not re.fullmatch(r"tag:yaml.org,2002:\w+", node.tag):
            raise self._fault(line, "YAML tags are not read; write a plain value")
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
                raise self._fault(line, "a key must be a name")
            return self._table((k.value, self._plain(v, depth + 1)) for k, v in node.value)
        return None if node.tag.endswith(":null") else node.value
