"""How well a tagger finds each type: exact spans, held out or on labelled data."""

from collections import Counter
from collections.abc import Set
from dataclasses import asdict, dataclass, field
from typing import Any

from handful.feedback import counted, listing
from handful.inputs.columns import Columns
from handful.inputs.labels import fold
from handful.inputs.marks import read_marked, renamed
from handful.inputs.queries import Input
from handful.tasks.spotters import OwnSpotter, chosen, is_name
from handful.tasks.tagger import Tagger

type Found = Set[tuple[Any, ...]]
"""Entities by their text's number, their two ends and their type."""


@dataclass(frozen=True)
class TypeScore:
    label: str
    entities: int
    precision: float | None
    """None where the type was never given."""
    recall: float | None
    f1: float


@dataclass(frozen=True)
class TagReport:
    summary: str
    micro_f1: float | None = None
    """None where it cannot be known."""
    types: list[TypeScore] = field(default_factory=list)
    """Weakest first."""
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def check_tagger(model: Tagger, on: Any, columns: Columns) -> TagReport:
    if on is not None:
        return _check_on(model, on, columns)
    fitted = model.fitted
    spotter = fitted.spotter if fitted.names else None
    if not isinstance(spotter, OwnSpotter) or spotter.marker.held_out_chances is None:
        return TagReport("With no marked sentences, F1 cannot be known. Give some with --on.")
    held_out = spotter.marker.held_out_spans, spotter.marker.held_out_chances
    found = zip(*chosen(*held_out, fitted.threshold), strict=True)
    given = {(0, *span.tolist(), fitted.names[chances.argmax()]) for span, chances in found}
    batch, examples, marks, types = spotter.taught
    truth = {
        (0, *span, fitted.names[kind])
        for span, kind in zip(marks.tolist(), types, strict=True)
        if not is_name(spotter.examples[examples[batch.owners[span[0]]]])
    }
    lone = [name for name, count in sorted(fitted.knowledge.counts.items()) if count == 1]
    notes = [f"Held out, the only example of {listing(lone)} leaves none. Expect better in use."]
    return report_of(given, truth, "each example held out in turn", notes * bool(lone))


def _check_on(model: Tagger, source: Any, columns: Columns) -> TagReport:
    known, notes = model.fitted.knowledge, []
    found = [renamed(each, known.settings.renamed) for each in read_marked(source, columns)]
    learned = {example.fingerprint for example in known.examples}
    fresh = [example for example in found if example.fingerprint not in learned]
    if len(fresh) < len(found):
        notes.append(f"Left out {counted(len(found) - len(fresh), 'text')} that it learned from.")
    if others := {x for e in fresh for x in e.labels if fold(x) not in known.spellings}:
        notes.append(f"The model has no type {listing(sorted(others))}. Those are not counted.")
    truth = {
        (at, start, end, known.spellings[fold(label)])
        for at, example in enumerate(fresh)
        for start, end, label in example.marks
        if label not in others
    }
    results = model.predict([Input(str(example.content)) for example in fresh])
    given = {(at, e.start, e.end, e.label) for at, r in enumerate(results) for e in r.entities}
    return report_of(given, truth, counted(len(fresh), "new text"), notes)


def report_of(given: Found, truth: Found, how: str, notes: list[str]) -> TagReport:
    if not truth:
        return TagReport("There is no new entity of the model's types to score.", notes=notes)
    right, said, marked = (Counter(each[-1] for each in s) for s in (given & truth, given, truth))
    scores = [
        TypeScore(
            label,
            marked[label],
            right[label] / said[label] if said[label] else None,
            right[label] / marked[label] if marked[label] else None,
            2 * right[label] / (said[label] + marked[label]),
        )
        for label in sorted(said | marked)
    ]
    f1 = 2 * right.total() / (len(given) + len(truth))
    summary = f"F1 is {f1:.0%} on the exact spans of {len(truth):,} entities, with {how}."
    return TagReport(summary, f1, sorted(scores, key=lambda each: each.f1), notes)
