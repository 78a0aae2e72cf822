"""The sentences that the tagger's head learns from, and what its types are called."""

import csv
import os
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import data
from handful.files import digest
from handful.inputs.columns import Columns
from handful.inputs.marks import marked, read_marked
from handful.inputs.words import Batch, sentences_of
from handful.models.word_reader import WORD_READERS

HERE = Path(__file__).parent
READER = WORD_READERS[os.environ.get("TAGGER_PRESET", "default")]
PUBLIC = ("few_nerd", "multiconer2_en", "wnut17")
_SELF_NAMING, _MOST_SELF_NAMING = ("place", "organization", "event", "document", "honour"), 80
_FILLINGS = 25
_NUMBER = r"\d+(?:[.,]\d+)*"
_MONTH = "(?:Jan|Febr)uary|March|April|May|June|July|August|(?:Septem|Octo|Novem|Decem)ber"
# The public sets mark none of these, and would teach the head that they are nothing.
_BY_PATTERN = {
    "price": rf"[$£€] ?{_NUMBER}(?: [mb]illion)?|{_NUMBER} (?:dollars|euros|bucks)",
    "percentage": rf"{_NUMBER} ?(?:%|percent|per cent)",
    "date": rf"\d\d? (?:{_MONTH})(?: \d{{4}})?|(?:{_MONTH}) (?:\d\d?(?: , \d{{4}})?|\d{{4}})",
    "time": r"\d\d?(?::\d\d)? ?[ap]\.?m\.?|\d\d?:\d\d",
    "distance": rf"{_NUMBER} (?:km|kilomet(?:er|re)s|miles?|met(?:er|re)s|feet|ft|inches|cm|mm)",
    "weight": rf"{_NUMBER} (?:kg|kilograms|grams|tons|tonnes|lbs?)",
    "duration": rf"(?:{_NUMBER}|two|three|five|ten) (?:minute|hour|day|week|month|year)s(?! old)",
    "year": r"(?<=in )(?:1[5-9]|20)\d\d",
}
FAMILY_NAMES = {
    "person": ["person", "person's name"],
    "organization": ["organization", "organisation"],
    "place": ["location", "place"],
    "work": ["creative work"],
    "event": ["event"],
    "product": ["product"],
    "food": ["food or drink"],
    "substance": ["substance"],
    "creature": ["organism"],
    "health": ["medical term"],
    "time": ["date or time"],
    "amount": ["number or amount"],
}


@dataclass(frozen=True)
class Type:
    source: str
    family: str
    wordings: tuple[str, ...]
    broader: tuple[str, ...]


@cache
def entities(name, split):
    """Return a public set's examples in a fixed shuffled order, with their types' plain names."""
    folder = data.DATA / "text" / name
    with (folder / "types.csv").open(encoding="utf-8") as file:
        names = dict(csv.reader(file))
    found = read_marked(folder / f"{split}.conll", Columns())
    random.Random(0).shuffle(found)
    return [marked(e.content, [(a, b, names[tag]) for a, b, tag in e.marks]) for e in found]


def _rows(file):
    lines = (HERE / file).read_text(encoding="utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")] for line in lines if line[0] != "#"]


def _listed(cell, mark=","):
    return tuple(filter(None, map(str.strip, cell.split(mark))))


@cache
def types():
    """Return each type by the label that it has in `training_examples`."""
    found, rows = {}, {name: rest for name, *rest in _rows("types.txt")}
    for source in PUBLIC:
        for name in sorted({label for e in entities(source, "train") for label in e.labels}):
            family, wordings, broader = rows[name]
            own = _listed(wordings) + (name,) * (not name.startswith("other "))
            found[f"{source}: {name}"] = Type(source, family, own, _listed(broader))
    for family, wordings, *_ in _rows("written.txt"):
        found[f"written: {wordings}"] = Type("written", family, _listed(wordings), ())
    return {
        label: replace(each, broader=(*each.broader, *FAMILY_NAMES.get(each.family, ())))
        for label, each in found.items()
    }


@cache
def training_examples():
    """Return (source, example) rows. A written name also stands in for two public entities."""
    rows, slots, draw = [], defaultdict(list), random.Random(0)
    for source in PUBLIC:
        for example in (each for each in entities(source, "train") if each.marks):
            marks = [(start, end, f"{source}: {label}") for start, end, label in example.marks]
            rows.append((source, example := marked(example.content, marks)))
            for mark in marks if len(example.content) < 130 and source != "wnut17" else ():
                slots[types()[mark[2]].family].append((source, example, mark))
    for family, wordings, sentences, names in _rows("written.txt"):
        for name in _listed(names):
            for sentence in _listed(sentences, ";"):
                slot = sentence.index("_"), sentence.index("_") + 1, ""
                filled = _put(sentence, [], slot, name, f"written: {wordings}")
                rows.append(("written", filled))
            for source, example, slot in draw.sample(slots[family], min(len(slots[family]), 2)):
                filled = _put(example.content, example.marks, slot, name, f"written: {wordings}")
                rows.append((source, filled))
    return [(source, _sharpened(example)) for source, example in [*rows, *_self_naming()]] + [
        ("requests", _filled(frame, draw)) for (frame,) in _rows("requests.txt") * _FILLINGS
    ]


def _filled(frame, draw):
    rows = {_listed(row[1])[0]: row for row in _rows("written.txt")}
    example, is_lower = marked(frame, []), draw.random() < 0.7
    while slot := re.search(r"{(.*?)}", example.content):
        _, wordings, _, names = rows[slot[1]]
        name = draw.choice(_listed(names))
        name = name.lower() if is_lower else name
        example = _put(
            example.content, example.marks, (*slot.span(), ""), name, f"written: {wordings}"
        )
    return example


def _self_naming():
    """Yield few_nerd's sentences again where an unmarked name says its own type, as "Hudson River"
    does: once so, and once without that word, which leaves the name and its context to say it."""
    heads = {
        wording.title(): label
        for label, each in reversed(types().items())
        for wording in each.wordings
        if label.startswith("written") and each.family in _SELF_NAMING
    }
    pattern = re.compile(
        rf"(?<=\bthe )((?:[A-Z][a-z]+ ){{1,3}})({'|'.join(heads)})(?= [^A-Z])(?! of)"
    )
    counts = Counter()
    for example in entities("few_nerd", "train"):
        marks = [(start, end, f"few_nerd: {label}") for start, end, label in example.marks]
        for found in pattern.finditer(example.content):
            if _is_free(found, marks) and counts[label := heads[found[2]]] < _MOST_SELF_NAMING:
                counts[label] += 1
                for name in (found[0], found[1].strip()):
                    yield "few_nerd", _put(example.content, marks, (*found.span(), ""), name, label)


def _sharpened(example):
    """Give a public entity the written type that has its very name, and mark numbers."""
    marks = []
    for start, end, label in example.marks:
        key = types()[label].family, example.content[start:end].lower()
        marks.append(
            (start, end, label if label.startswith("written") else _written().get(key, label))
        )
    for name, pattern in _BY_PATTERN.items():
        label = next(each for each in types() if each.split(",")[0] == f"written: {name}")
        for found in re.finditer(rf"(?i)(?<!\S)(?:{pattern})(?!\S)", example.content):
            marks += [(*found.span(), label)] * _is_free(found, marks)
    return marked(example.content, marks)


def _is_free(found, marks):
    return all(end <= found.start() or found.end() <= start for start, end, _ in marks)


@cache
def _written():
    return {
        (family, name.lower().removeprefix("the ")): f"written: {wordings}"
        for family, wordings, _, names in _rows("written.txt")
        for name in _listed(names)
    }


def _put(text, marks, slot, name, label):
    start, end, _ = slot
    name = name[0].upper() + name[1:] if not start and text[-1] == "." else name
    # An article is no part of an entity, unless its capital says so.
    article = 4 if name.startswith("the ") else 0
    moved = len(name) - (end - start)
    others = [
        (a + moved * (a > start), b + moved * (a > start), x) for a, b, x in marks if a != start
    ]
    own = start + article, start + len(name), label
    return marked(text[:start] + name + text[end:], [*others, own])


@dataclass
class Corpus:
    """Examples as words that lie end to end."""

    batch: Batch
    examples: np.ndarray
    """For each sentence, the example that it is of."""
    spans: np.ndarray
    labels: list
    vectors: np.ndarray

    @property
    def owners(self):
        return self.batch.owners


def corpus_of(examples):
    """Read the examples, or recall them from the cache."""
    cut = [(at, s) for at, e in enumerate(examples) for s in sentences_of(e.content)]
    batch = Batch([sentence for _, sentence in cut])
    spans, labels = batch.marked([examples[at].marks for at, _ in cut])
    words = batch.words
    parts = (_vectors(words[at : at + 500]) for at in range(0, len(words), 500))
    return Corpus(
        batch, np.array([at for at, _ in cut]), spans, labels, np.concatenate(list(parts))
    )


def _vectors(sentences):
    if not (file := data.CACHE / f"words-{digest(READER.network, sentences)}.npy").exists():
        np.save(file, READER.word_vectors(sentences).astype(np.float16))
    return np.load(file)
