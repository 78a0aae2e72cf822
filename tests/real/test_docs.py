"""Every command and Python example in the manual runs as printed."""

import re
import shlex
import shutil

import numpy as np
import pytest

from handful.models.graphs import Graph

from made_up import ROOT

pytestmark = pytest.mark.real

EXAMPLE = re.compile(r"```python\n(?P<code>.*?)```|(?:^|&& )handful (?P<line>[^\n]*)", re.S | re.M)
FENCED = re.compile(r"```(?:sh|python)\n.*?```", re.S)


def examples_in(page):
    return list(EXAMPLE.finditer("\n".join(FENCED.findall(page.read_text(encoding="utf-8")))))


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if examples_in(page)
]


@pytest.fixture(scope="module", autouse=True)
def _each_item_is_read_once():
    """Page after page learns the same leaves and tickets."""
    known = {}

    def remembered(read):
        def recall(graph, *columns):
            rows = list(zip(*columns, strict=True))
            keys = [
                (graph, *(e if isinstance(e, str) else e.tobytes() for e in row)) for row in rows
            ]
            if new := {key: row for key, row in zip(keys, rows, strict=True) if key not in known}:
                outputs = read(graph, *zip(*new.values(), strict=True))
                known.update(zip(new, zip(*outputs, strict=True), strict=True))
            return [np.array(parts) for parts in zip(*map(known.get, keys), strict=True)]

        return recall

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Graph, "read", remembered(Graph.read))
        patch.setattr(Graph, "look", remembered(Graph.look))
        yield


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
