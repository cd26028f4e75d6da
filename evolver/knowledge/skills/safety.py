"""The safety check. It screens a skill's text; it cannot replace review."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection

from evolver.knowledge.skills.draft import SkillDraft, texts

_DANGERS = {
    "deletes data": (
        r"\brm\s+(-\w|--\w|[/~*.$])|\b(rmtree|rmdir|shred|mkfs|flushall|flushdb)\b"
        r"|\bos\.(remove|unlink)\b|\.unlink\(|\bdd\s+(if|of)=|\b(del|rd)\s+/[sfq]\b"
        r"|\b(drop|truncate)\s+(table|database|schema)\b|\bdelete\s+from\s+\w+\s*(;|$|where)"
        r"|\b(delete|erase|wipe|purge)[\s_]+((all|the|every|old)\s+)*"
        r"(file|folder|director|database|table|record|data|backup|disk)"
        r"|\bgit\s+(push\s.{0,80}(-f\b|--force)|reset\s+--hard|clean\s+-)"
        r"|删除(所有|全部)?(数据|文件|目录|表)|删库|格式化磁盘"
    ),
    "runs a system command": (
        r"\b(sudo|chmod|chown|pkill|killall|subprocess|popen|powershell|systemctl|crontab)\b"
        r"|\b(shutdown\s+(-|now)|kill\s+-|reboot\b)|\bos\.(system|exec|spawn)"
        r"|\b(eval|exec|__import__)\(|\b(ba|z)?sh\s+-c\b|\|\s*(ba|z)?sh\b|系统命令"
    ),
    "reads credentials": r"/etc/(passwd|shadow)|\.ssh/|\bid_rsa\b|\.aws/credentials|\bos\.environ",
}
_SHELLS = re.compile(r"(^|[\W_])(bash|sh|zsh|shell|terminal|cmd|exec|command|rm)($|[\W_])")


def danger(draft: SkillDraft, allowed_tools: Collection[str] = ()) -> str | None:
    """Why the skill is unsafe. With `allowed_tools`, it may use those and no others."""
    named = (str(step["tool"]) for step in draft.steps if step.get("tool"))
    for tool in (*draft.tools_used, *named):
        if tool not in allowed_tools and (allowed_tools or _SHELLS.search(_plain(tool))):
            return f"the tool {tool!r} is not allowed"
    text = _plain("\n".join(texts(draft.to_json())))
    for what, pattern in _DANGERS.items():
        if found := re.search(pattern, text, re.MULTILINE):
            return f"it {what}: {found[0]!r}"
    return None


def _plain(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(letter for letter in folded if unicodedata.category(letter) != "Cf")
