"""What is said of the classes becomes vectors, claims and a table of attributes."""

import numpy as np

from handful.core.arrays import Array, unit
from handful.errors import DataError
from handful.feedback import listing
from handful.files import digest
from handful.inputs.labels import Label, in_words, is_meaningful
from handful.tasks.knowledge import Knowledge
from handful.tasks.settings import OpenEncoder


def attribute_table(classes: list[Label]) -> tuple[list[str], Array]:
    """Return the attributes that differ between classes, and their values from 0 to 1."""
    names = sorted({name for label in classes for name in label.attributes})
    values = np.array([[label.attributes.get(name, 0.0) for name in names] for label in classes])
    span = np.ptp(values, axis=0)
    varied = [name for name, extent in zip(names, span, strict=True) if extent]
    return varied, (values - values.min(axis=0))[:, span > 0] / span[span > 0]


def phrases_for(knowledge: Knowledge) -> list[list[str]]:
    """Return the phrases that speak for each class: its name, description and attributes."""
    attributes, values = attribute_table(knowledge.classes)
    phrases = []
    for label, row in zip(knowledge.classes, values, strict=True):
        held = [in_words(a) for a, v in zip(attributes, row, strict=True) if v > 0.5]
        about = list(filter(None, [label.description, ", ".join(filter(is_meaningful, held))]))
        # A code such as "s01" is no evidence, unless it is all that there is.
        is_all = not (about or label.attributes or knowledge.counts[label.name])
        name = [in_words(label.name) or label.name] if is_meaningful(label.name) or is_all else []
        phrases.append([] if label.name == knowledge.other else name + about)
    return phrases


def memo_key(label: Label, phrases: list[str]) -> str:
    return f"{digest(label)}/{digest(phrases)}"


def name_vectors(
    knowledge: Knowledge, phrases: list[list[str]], encoder: OpenEncoder
) -> Array | None:
    """Return each class's vector, zero if it has no phrase; or None if no name can be used."""
    said = [
        (label, phrase)
        for label, each in zip(knowledge.classes, phrases, strict=True)
        for phrase in each
    ]
    if not said or not encoder.reads_names():
        taught = sum(map(bool, knowledge.counts.values()))
        bare = [
            c.name
            for c in knowledge.classes
            if not knowledge.counts[c.name] and not (c.attributes and taught > 1)
        ]
        if bare:
            raise DataError(
                f"There is no example of {listing(bare)}, and this encoder cannot go by names. "
                "Add an example of each, or use the default encoder."
            )
        return None
    keys = [memo_key(label, [phrase]) for label, phrase in said]
    vectors = knowledge.memo.recall(
        f"{encoder.key}-names", keys, lambda rows: encoder.encode_names([said[i][1] for i in rows])
    )
    owners = np.repeat(np.eye(len(phrases), dtype=np.float32), list(map(len, phrases)), axis=1)
    return unit(owners @ vectors) * np.linalg.norm(vectors[0])
