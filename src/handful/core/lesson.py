"""What a classifier is fitted on."""

from dataclasses import dataclass
from functools import cached_property

from handful.core.arrays import Array
from handful.core.constants import Constants
from handful.core.folds import Folds, make_folds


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

    @cached_property
    def named(self) -> Array:
        return self.names.any(axis=1)

    @cached_property
    def seen(self) -> Array:
        """Which classes have examples."""
        return self.members.any(axis=0)

    def folds(self, constants: Constants) -> Folds:
        distance = constants.copy_distance
        return make_folds(self.vectors, self.members, self.groups, distance, self.sketches)
