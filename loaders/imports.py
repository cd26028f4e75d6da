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

# Allowed only when named in `TaskLimits.imports`.
OPTIONAL_IMPORTS = ("networkx", "numpy", "pydantic")

# Each offers the names in `protocols.__all__`, which a seed may also use with no import.
PROTOCOL_MODULES = (
    "protocols",
    "core.base_protocol",
    "core.base_sandbox_protocol",
    "core.base_tdg_protocol",
)
