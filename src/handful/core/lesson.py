"""What a classifier is fitted on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from handful.core.arrays import Array
from handful.core.constants import Constants
from handful.core.folds import Folds, make_folds
from handful.core.rules import PLAIN_RULES, Rule


@dataclass(frozen=True)
class Lesson:
    """All that is known of the classes, as arrays. The rows' order must carry no meaning."""

    vectors: Array
    """(examples, dim) unit vectors."""
    members: Array
    """(examples, classes) booleans."""
    groups: Array
    """(examples,) numbers; rows that share one are left out together."""
    names: Array
    """(classes, dim), zero for a class whose name is no evidence."""
    attributes: Array
    """(classes, attributes), of which there may be none."""
    multi_label: bool = False
    rule: str = "ridge"
    sketches: Array | None = None
    """For texts, (examples, any) unit vectors of their spelling. Only fitting needs them."""
    head: Rule | None = None
    """A rule that was trained with the encoder. It takes ridge's place."""
    head_inputs: Array | None = None
    """(examples, any): what the head reads, if not the vectors."""
    trained_on: Array | None = None
    """(examples,) booleans. The encoder has fitted these, so they cannot test it."""

    @property
    def plain_rule(self) -> Rule | None:
        return self.head or PLAIN_RULES.get(self.rule)

    @property
    def rule_inputs(self) -> Array:
        return self.vectors if self.head_inputs is None else self.head_inputs

    def part(self, rows: Array, classes: Array = slice(None)) -> Lesson:
        """Return the lesson with only these examples and classes."""
        by_row = ("vectors", "groups", "sketches", "head_inputs", "trained_on")
        return replace(
            self,
            members=self.members[rows][:, classes],
            names=self.names[classes],
            attributes=self.attributes[classes],
            **{name: v[rows] for name in by_row if (v := getattr(self, name)) is not None},
        )

    @cached_property
    def named(self) -> Array:
        return self.names.any(axis=1)

    @cached_property
    def seen(self) -> Array:
        """Which classes have examples."""
        return self.counts > 0

    @cached_property
    def rows_of(self) -> list[Array]:
        """The rows of each class's examples."""
        rows, classes = np.nonzero(self.members)
        ends = np.cumsum(np.bincount(classes, minlength=self.members.shape[1]))
        return np.split(rows[np.argsort(classes, kind="stable")], ends[:-1])

    @cached_property
    def counts(self) -> Array:
        """How many examples each class has."""
        return np.array(list(map(len, self.rows_of)))

    def folds(self, constants: Constants) -> Folds:
        distance = constants.copy_distance
        return make_folds(self.vectors, self.members, self.groups, distance, self.sketches)
