"""A model whose examples have labels, and how it is taught and made to forget."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

from handful.errors import DataError
from handful.feedback import counted, listing, notice
from handful.inputs.columns import Columns
from handful.inputs.examples import Example, read_examples
from handful.inputs.labels import Label, announce_merges, fold, is_meaningful, read_labels
from handful.tasks.knowledge import Knowledge
from handful.tasks.learner import (
    ColumnNames,
    Learner,
    columns_named,
    with_examples,
    with_group,
    without_examples,
)


class LabelLearner(Learner):
    @property
    def labels(self) -> list[str]:
        return list(self.fitted.knowledge.spellings.values())

    def add(
        self,
        source: Any = None,
        items: Any = None,
        *,
        labels: Any = None,
        replace: bool = False,
        text_column: ColumnNames = None,
        label_column: str | None = None,
        group: str | None = None,
    ) -> None:
        """Learn more: `add(label, items)`, `add(examples)` or `add(labels=...)`.

        The model then answers as one learned from all of its examples at once. With `replace`,
        an item that it already has loses its earlier label.
        """
        if items is not None:
            source = {tuple(source) if isinstance(source, list | set) else source: items}
        columns = columns_named(text_column, label_column, group)
        self._edit(lambda known: self._taught(known, source, labels, columns, replace))

    def remove(self, label: str | None = None, *, example: str | Iterable[str] = ()) -> None:
        """Forget a class with its examples, or examples by their ids."""

        def change(known: Knowledge) -> Knowledge:
            known = without_examples(known, example)
            return known if label is None else _without_class(known, label)

        if label is None and not example:
            raise DataError("Say what to remove: a label, or an example's id.")
        self._edit(change)

    def _learn(self, examples: Any, labels: Any, columns: Columns) -> None:
        self._edit(
            lambda known: replace(self._taught(known, examples, labels, columns), added=False)
        )

    def _taught(
        self, known: Knowledge, source: Any, labels: Any, columns: Columns, correct: bool = False
    ) -> Knowledge:
        def read(source: Any, columns: Columns) -> list[Example]:
            return read_examples(source, columns, known.kind, known.settings.multi_label)

        return taught(
            known, source, [] if labels is None else read_labels(labels), columns, read, correct
        )


def taught(
    known: Knowledge,
    source: Any,
    declared: list[Label],
    columns: Columns,
    read: Callable[[Any, Columns], list[Example]],
    correct: bool,
) -> Knowledge:
    """Return the knowledge with these labels, and with the examples that `read` finds."""
    known, columns = with_group(known, columns)
    if isinstance(source, Mapping):  # A class with an empty list has a name alone.
        bare = [key for key, items in source.items() if isinstance(items, Sized) and not len(items)]
        declared = declared + read_labels(bare)
        source = {key: items for key, items in source.items() if key not in bare} or None
    examples = [] if source is None else read(source, columns)
    if any(isinstance(example.content, tuple) for example in examples):
        raise DataError("Labels are learned for texts or pictures, not for rows of numbers.")

    new = {name for example in examples for name in example.labels} | {x.name for x in declared}
    announce_merges({*known.spellings.values(), *new}, new)
    merged: dict[str, Label] = {}
    for label in [*known.labels, *sorted(declared, key=repr)]:
        old = merged.get(fold(label.name), label)
        merged[fold(label.name)] = Label(
            min(old.name, label.name),
            label.description or old.description,
            dict(sorted((label.attributes or old.attributes).items())),
        )
    known = replace(known, labels=tuple(merged.values()), added=known.added or bool(declared))
    known = with_examples(known, examples, correct)
    _announce_doubts(known, examples, declared)
    return known


def _announce_doubts(known: Knowledge, new: Sequence[Example], declared: list[Label]) -> None:
    bare = [
        c.name for c in declared if not (c.description or c.attributes or is_meaningful(c.name))
    ]
    if codes := [name for name in bare if not known.counts[known.spellings[fold(name)]]]:
        notice(f"Nothing says what {listing(codes)} may mean. Give examples or descriptions.")

    told, by_item = (
        {example.fingerprint for example in new},
        defaultdict[str, dict[str, Example]](dict),
    )
    for example in known.examples:
        if example.fingerprint in told:
            by_item[example.fingerprint]["|".join(known.labels_of(example))] = example
    if disputed := [found for found in by_item.values() if len(found) > 1]:
        ways = " and ".join(f"{label!r} (id {e.id})" for label, e in sorted(disputed[0].items()))
        shown = next(iter(disputed[0].values())).shown[:60]
        notice(
            f"Kept {counted(len(disputed), 'item')} with different labels, such as {shown!r} as "
            f"{ways}. Remove the wrong one by its id."
        )


def _without_class(known: Knowledge, label: str) -> Knowledge:
    gone = fold(str(label))
    if gone not in known.spellings:
        found = listing(known.spellings.values())
        raise DataError(f"The model has no class {label!r}. Its classes are {found}.")
    examples = []
    for example in known.examples:
        rest = tuple(name for name in example.labels if fold(name) != gone)
        if rest or not example.labels:
            marks = tuple(mark for mark in example.marks if mark[2] in rest)
            examples.append(replace(example, labels=rest, marks=marks))
    if known.other and fold(known.other) == gone:
        known = replace(known, settings=replace(known.settings, other=None))
    return known.edited(examples, [each for each in known.labels if fold(each.name) != gone])
