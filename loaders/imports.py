"""What a candidate may import. The chain and the sandbox both go by these lists."""

STANDARD_IMPORTS = (
    "abc",
    "collections",
    "copy",
    "dataclasses",
    "datetime",
    "decimal",
    "difflib",
    "enum",
    "fractions",
    "functools",
    "heapq",
    "itertools",
    "json",
    "math",
    "operator",
    "random",
    "re",
    "statistics",
    "string",
    "textwrap",
    "typing",
)

# Open to a seed as well, and loaded only for one that names them. The code that a worker writes
# keeps to the list above, which is part of every trial's key.
SEED_IMPORTS = (
    "base64",
    "bisect",
    "calendar",
    "contextlib",
    "csv",
    "hashlib",
    "html",
    "unicodedata",
)

# Allowed only when named in `TaskLimits.imports`.
OPTIONAL_IMPORTS = ("networkx", "numpy", "pydantic")

# Each offers the names in `protocols.__all__`, which a seed may also use with no import.
PROTOCOL_MODULES = (
    "protocols",
    "core.base_protocol",
    "core.base_sandbox_protocol",
    "core.base_tdg_protocol",
)
