"""Every page's `sh` and `python` blocks run, in order, in an empty folder.

A block whose first line is `# NAME.ext` is saved as that file. Blocks that need hardware, outside data or
minutes are fenced as `console`; their commands and options must at least exist.
"""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(block):
    lines = [
        shlex.split(line.removeprefix("$ "), comments=True)
        for line in block.replace("\\\n", " ").splitlines()
        if "indoortwin " in line and re.match(r"(\$ )?\S*indoortwin ", line)
    ]
    return [words[1:] for words in lines]


@each_page
def test_the_examples_run(page, cli, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("examples").symlink_to(ROOT / "examples")
    names = {"__name__": "page"}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if file := re.match(r"# ([\w-]+\.\w+)\n", block):
            Path(file[1]).write_text(block[file.end() :])
        elif language == "python":
            exec(block, names)
        elif language == "sh":
            for arguments in commands(block):
                outcome = cli(*arguments)
                assert outcome.code == 0, (arguments, outcome.err)
        elif language == "console":
            for command, *arguments in commands(block):
                monkeypatch.setenv("COLUMNS", "200")
                usage = cli(command, "--help")
                assert usage.code == 0 and all(
                    word.split("=")[0] in usage.out for word in arguments if word.startswith("--")
                )


@each_page
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
