"""The check's report as one web page."""

import base64
import io
from collections import Counter
from pathlib import Path

import numpy as np
from jinja2 import Environment

from handful.evaluation.report import Report
from handful.inputs.examples import Example
from handful.inputs.pictures import Picture

_MOST_IN_MATRIX = 25


def render(report: Report) -> str:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, trim_blocks=True).from_string(source)
    scored = [score for score in report.classes if score.accuracy is not None]
    cells = Counter({(c.label, c.taken_for): c.count for c in report.confusions})
    cells.update({(s.label, s.label): round((s.accuracy or 0) * s.tested) for s in scored})
    # Where there are too many classes to show, keep those in the commonest mistakes.
    mistaken = [name for c in report.confusions for name in (c.label, c.taken_for)]
    names = list(dict.fromkeys([*mistaken, *(score.label for score in scored)]))
    return template.render(
        report=report,
        matrix=sorted(names[:_MOST_IN_MATRIX], key=str.casefold),
        is_partial=len(names) > _MOST_IN_MATRIX,
        cells=cells,
        tested={score.label: max(score.tested, 1) for score in report.classes},
        curve=_curve(report),
        thumbnail=_thumbnail,
    )


def _curve(report: Report) -> list[tuple[float, float, int, float]]:
    """Return each point's x and y in the chart, its examples and its accuracy."""
    sizes = np.log([point.examples for point in report.curve])
    if len(set(sizes)) < 2:
        return []
    places = 80 + 500 * (sizes - sizes.min()) / np.ptp(sizes)
    points = zip(places, report.curve, strict=True)
    return [(round(x), round(210 - 180 * p.accuracy), p.examples, p.accuracy) for x, p in points]


def _thumbnail(example: Example) -> str:
    if not isinstance(example.item, Picture):
        return ""
    image, buffer = example.item.open(), io.BytesIO()
    image.thumbnail((128, 128))
    image.save(buffer, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
