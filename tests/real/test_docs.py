"""Every command and Python example in the manual runs as printed."""

import re
import shlex
import shutil

import pytest

from made_up import ROOT

pytestmark = pytest.mark.real

EXAMPLE = re.compile(r"```python\n(?P<code>.*?)```|(?:^|&& )handful (?P<line>[^\n]*)", re.S | re.M)
FENCED = re.compile(r"```(?:sh|python)\n.*?```", re.S)


def examples_in(page):
    return list(EXAMPLE.finditer("\n".join(FENCED.findall(page.read_text(encoding="utf-8")))))


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if examples_in(page)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, command):
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for example in examples_in(page):
        if example["code"]:
            exec(example["code"], names)
        else:
            outcome = command(*shlex.split(example["line"], comments=True))
            assert outcome.status == 0, example["line"] + outcome.err
