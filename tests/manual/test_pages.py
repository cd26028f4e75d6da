import re
import shlex

import pytest

from evolver.cli.app import COMMANDS, load_command
from tests.manual.pages import FENCE, PAGES, blocks
from tests.support.cli import ROOT

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def command_lines(page):
    for block in blocks(page, "", "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if re.match(r"(\.venv/bin/)?evolver \w", line):
                yield shlex.split(line, comments=True)[1:]


def flags_of(command):
    return {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@each_page
def test_command_lines_use_real_commands_and_flags(page):
    for name, *words in command_lines(page):
        command = load_command(name)
        if hasattr(command, "commands"):
            command = command.commands[words[0]]
        used = {word.strip("[]") for word in words if word.lstrip("[").startswith("-")}
        assert used <= flags_of(command) | {"--help"}, [name, *words]


def test_the_readme_lists_every_page_and_the_manual_every_command():
    readme, manual = prose(ROOT / "README.md"), prose(ROOT / "docs/cli.md")
    assert not [page.name for page in PAGES[1:] if f"{page.name})" not in readme]
    assert not [name for name in COMMANDS if not re.search(rf"\| `{name}\b", manual)]
