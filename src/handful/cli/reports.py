"""What a person reads in the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from handful.cli.printable import one_line, printable
from handful.inputs.examples import Example
from handful.tasks.results import Estimate, Prediction

if TYPE_CHECKING:
    from handful.evaluation.entities import TagReport
    from handful.evaluation.episodes import Score
    from handful.evaluation.report import Report

_MOST_ROWS = 8


def print_results(results: Sequence[Prediction | Estimate], file: TextIO | None) -> None:
    if results and isinstance(results[0], Estimate):
        header = ["input", "value", "90% interval"]
    else:
        header = ["input", "label", "confidence"]
    _print_table("", header, map(_cells, results), file)


def _cells(result: Prediction | Estimate) -> list[str | Text]:
    if result.error:
        return [result.input, Text(one_line(result.error), "red"), ""]
    if isinstance(result, Estimate):
        return [result.input, f"{result.value:.5g}", f"{result.low:.5g} to {result.high:.5g}"]
    if result.unknown:
        answer = f"{result.label or 'unknown'} (nearest: {result.best})"
        return [result.input, Text(one_line(answer), "yellow"), ""]
    labels = [str(result.label)] if result.labels is None else result.labels
    chances = ", ".join(f"{result.scores[label]:.0%}" for label in labels if label in result.scores)
    return [
        result.input,
        Text(one_line(", ".join(labels)), "bold") if labels else "(none)",
        chances,
    ]


def print_scores(scores: Sequence[Score]) -> None:
    rows = [[s.encoder, s.rule, f"{s.accuracy:.1%} ± {100 * s.margin:.1f}"] for s in scores]
    for row, score in zip(rows[1:], scores[1:], strict=True):
        row.append(f"{100 * score.difference:+.1f} ± {100 * score.difference_margin:.1f}")
    _print_table("", ["encoder", "rule", "accuracy", "against the first"][: len(rows[-1])], rows)


def print_info(facts: Mapping[str, Any]) -> None:
    rows = [
        [name.replace("_", " "), _setting(value)]
        for name, value in facts.items()
        if not isinstance(value, dict) and value not in (None, [])
    ]
    _print_table("", ["setting", "value"], rows)
    _print_table("", ["network", "revision"], facts["revisions"].items())
    _print_table("", ["class", "examples"], facts.get("classes", {}).items())
    _print_table("", ["type", "entities"], facts.get("types", {}).items())


def _setting(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def print_examples(examples: Sequence[Example]) -> None:
    ordered = sorted(
        examples, key=lambda example: (example.labels, example.value or 0, example.shown)
    )
    rows = ([e.id, ", ".join(e.labels) if e.value is None else e.value, e.shown] for e in ordered)
    _print_table("", ["id", "label", "example"], rows)


def print_report(report: Report) -> None:
    console = Console()
    for line in filter(None, [report.summary, *report.notes, report.advice]):
        console.print(Text(printable(line), "bold" if line is report.summary else ""))
    weak = [c for c in report.classes if c.accuracy is not None and c.accuracy < 1]
    sections: list[tuple[str, list[str], list[list[Any]]]] = [
        (
            "Weakest classes",
            ["class", "examples", "right"],
            [[c.label, c.examples, f"{c.accuracy:.0%}"] for c in weak],
        ),
        (
            "Confused classes",
            ["class", "taken for", "times"],
            [[c.label, c.taken_for, c.count] for c in report.confusions],
        ),
        (
            "Possibly mislabelled",
            ["id", "example", "labelled", "looks like"],
            [
                [s.example.id, s.example.shown, ", ".join(s.example.labels), s.looks_like]
                for s in report.suspects
            ],
        ),
        (
            "Repeated",
            ["id", "example", "labelled", "copies in all"],
            [
                [
                    each.id,
                    each.shown,
                    ", ".join(each.labels),
                    len(copies) if each is copies[0] else "",
                ]
                for copies in report.repeats
                for each in copies[:2]
            ],
        ),
    ]
    for title, header, rows in sections:
        more = f" ({_MOST_ROWS} of {len(rows)})" if len(rows) > _MOST_ROWS else ""
        _print_table(title + more, header, rows[:_MOST_ROWS])


def print_tag_report(report: TagReport) -> None:
    for line in (report.summary, *report.notes):
        Console().print(Text(printable(line), "bold" if line is report.summary else ""))
    rows = (
        [
            s.label,
            s.entities,
            *("" if x is None else f"{x:.0%}" for x in (s.precision, s.recall, s.f1)),
        ]
        for s in report.types
    )
    _print_table("By type", ["type", "entities", "precision", "recall", "F1"], rows)


def _print_table(
    title: str, header: list[str], rows: Iterable[Sequence[Any]], file: TextIO | None = None
) -> None:
    columns = (Column(name, overflow="fold", no_wrap=name == "id") for name in header)
    table = Table(
        *columns,
        box=box.SIMPLE_HEAD,
        title=title,
        title_justify="left",
        title_style="bold",
        show_edge=False,
    )
    for row in rows:
        # As Text, a user's [brackets] are not read as markup.
        table.add_row(*(c if isinstance(c, Text) else Text(one_line(str(c))) for c in row))
    if table.row_count:
        Console(file=file).print(*[""] * bool(title), table)
