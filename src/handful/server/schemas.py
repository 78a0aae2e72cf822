"""What requests and responses hold. A string here is a text, and never a path or a URL."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Base64Bytes, BaseModel, ConfigDict, FiniteFloat, StringConstraints

from handful.errors import DataError
from handful.inputs.examples import Example, to_example
from handful.inputs.items import clean
from handful.inputs.labels import Label, read_labels
from handful.inputs.marks import marked
from handful.inputs.pictures import Picture
from handful.inputs.queries import Input
from handful.tasks.results import Prediction

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Row = dict[str, FiniteFloat] | list[FiniteFloat]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Item(Request):
    """One of a text, a picture's bytes in base64, or a row of numbers."""

    text: str | None = None
    picture: Base64Bytes | None = None
    row: Row | None = None

    def given(self) -> list[str | bytes | Row]:
        return [each for each in (self.text, self.picture, self.row) if each is not None]

    def to_input(self, model: Any) -> Input:
        if len(given := self.given()) != 1:
            raise DataError("Give each item one of text, picture and row.")
        return _to_input(given[0], model)


class Items(Item):
    """One item, or lists of them."""

    texts: list[str] = []
    pictures: list[Base64Bytes] = []
    rows: list[Row] = []

    def to_inputs(self, model: Any) -> list[Input]:
        return [
            _to_input(e, model) for e in (*self.given(), *self.texts, *self.pictures, *self.rows)
        ]


class Pair(Request):
    first: str | Item
    second: str | Item

    def to_inputs(self, model: Any) -> tuple[Input, ...]:
        sides = (self.first, self.second)
        return tuple(
            _to_input(s, model) if isinstance(s, str) else s.to_input(model) for s in sides
        )


class Span(Request):
    start: int
    """In characters, which are Unicode's code points, from 0."""
    end: int
    label: Name


class NewExample(Item):
    """An item with its label or labels, its value, or its entities."""

    label: Name | None = None
    labels: list[Name] | None = None
    value: FiniteFloat | None = None
    entities: list[Span] | None = None

    def to_example(self, model: Any) -> Example:
        source = self.to_input(model)
        if model.task == "tag":
            if self.entities is None or not (self.text or "").strip():
                raise DataError("Give each of a tagger's examples a text and its entities.")
            return marked(str(self.text), [(e.start, e.end, e.label) for e in self.entities])
        if model.task == "estimate":
            if self.value is None:
                raise DataError("Give each example a value.")
            return replace(labelled(source, None, model), value=self.value)
        if self.label is None and self.labels is None:
            raise DataError("Give each example a label.")
        return labelled(source, [*filter(None, [self.label]), *(self.labels or [])], model)


class Teaching(Request):
    examples: list[NewExample] = []
    labels: list[Name] | dict[Name, str] = []
    """Classes or types to know by name, or by name and description."""
    replace: bool = False
    """Whether these examples take the place of earlier ones of the same items."""

    def declared(self) -> list[Label]:
        return read_labels(self.labels)


class Choice(Request):
    labels: list[Name]


class Forgetting(Request):
    label: Name | None = None
    """A class, with its examples."""
    examples: list[str] = []
    """Ids."""


class Answers[Result](BaseModel):
    results: list[Result]


class Health(BaseModel):
    status: str
    version: str


class State(BaseModel):
    """What the model knows. Every edit answers with this."""

    file: str
    task: str
    kind: str | None
    multi_label: bool
    features: list[str]
    examples: int
    classes: dict[str, int]
    """Each class or type, with its number of examples."""
    writable: bool
    can_undo: bool


class Shown(BaseModel):
    id: str
    input: str
    labels: list[str]
    value: float | None


class Accuracy(BaseModel):
    summary: str
    accuracy: float | None = None
    low: float | None = None
    high: float | None = None


class PoolSize(BaseModel):
    items: int


class Suggestion(BaseModel):
    number: int
    is_picture: bool
    guess: Prediction


def labelled(source: Input, labels: list[str] | None, model: Any) -> Example:
    """Return an input as an example. `labels` is None where the model has none."""
    if source.error or (isinstance(source.item, str) and not source.item.strip()):
        raise DataError(source.error or "An example is empty. Give it some text.")
    names = tuple(sorted(set(labels or ())))
    if labels is not None and len(names) != 1 and not model.fitted.knowledge.settings.multi_label:
        raise DataError(f"This model takes one label an example, not {len(names)}.")
    return to_example(source.item, names)


def _to_input(given: str | bytes | Row, model: Any) -> Input:
    if isinstance(given, str | bytes):
        return Input(clean(given) if isinstance(given, str) else Picture("the picture", given))
    if model.kind != "numbers":
        raise DataError("This model takes no rows of numbers. Give it texts or pictures.")
    return next(model.read(given)) if isinstance(given, dict) else Input(tuple(given))
