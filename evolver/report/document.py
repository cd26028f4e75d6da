"""One HTML document from style sheets, scripts and data. The browser runs nothing else in it."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from collections.abc import Sequence
from pathlib import Path

ASSETS = Path(__file__).with_name("assets")

# The scripts share one scope, in this order. A page adds the one that starts it.
VIEWS = tuple(
    ASSETS / name
    for name in (
        *("page.css", "charts.css", "views.css"),
        *("dom.js", "format.js", "chart.js", "strips.js", "graph.js", "trials.js"),
        *("turns.js", "inspector.js", "state.js", "decisions.js"),
        *("verdict.js", "progress.js", "objectives.js", "lineage.js", "health.js"),
        *("tasks.js", "ablation.js", "about.js", "page.js"),
    )
)

_DOCUMENT = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<noscript>This page is drawn by the JavaScript that it holds. Allow it to run.</noscript>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def document(title: str, assets: Sequence[Path], data: object, *, connect: str = "'none'") -> str:
    """`connect` is whom the page may call, in the words of a Content-Security-Policy."""
    style, script = (
        "\n".join(path.read_text("utf-8") for path in assets if path.suffix == suffix)
        for suffix in (".css", ".js")
    )
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        f"img-src data:; connect-src {connect}; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    )
    parts = {"style": style, "script": script, "data": embeddable(data)}
    return _DOCUMENT.format(policy=policy, title=html.escape(title), **parts)


def embeddable(data: object) -> str:
    """JSON without `<`, the one character that can end a script element or start a comment."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c").encode("utf-8", "backslashreplace").decode()


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
