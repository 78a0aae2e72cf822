"""Classifies with the model that was exported to this folder.

    python classify.py INPUT...      Texts, or pictures' paths. With none, a line of stdin each.

It needs onnxruntime and NumPy, and tokenizers for texts or Pillow for pictures.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterator, Sequence
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

_CHUNK = 64


class Classifier:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.settings = json.loads((folder / "settings.json").read_bytes())
        self._networks = [Network(folder, each) for each in self.settings["networks"]]
        self._head = _session(folder / "head.onnx")

    def predict(self, items: Sequence[Any]) -> list[dict[str, Any]]:
        """Return an answer for each text, or each picture's path."""
        chunks = (items[start : start + _CHUNK] for start in range(0, len(items), _CHUNK))
        return [answer for chunk in chunks for answer in self._answers(chunk)]

    def scores(self, contents: Sequence[Any]) -> list[np.ndarray]:
        """Return the chances and the familiarities of tidied texts or opened pictures."""
        vectors = np.hstack([block for each in self._networks for block in each.encode(contents)])
        return self._head.run(None, {"vectors": vectors.astype(np.float32)})

    def _answers(self, items: Sequence[Any]) -> Iterator[dict[str, Any]]:
        settings, is_text = self.settings, self.settings["kind"] == "text"
        contents = [tidied(item, settings["footer"]) if is_text else opened(item) for item in items]
        for item, content, chances, familiarity in zip(items, contents, *self.scores(contents)):  # noqa: B905
            has_words = not is_text or any(map(str.isalnum, content))
            familiarity = float(familiarity) if has_words or not settings["needs_words"] else 0.0
            ranked = [settings["labels"][column] for column in np.argsort(-chances, kind="stable")]
            count = int((chances >= settings["label_cut"]).sum()) if settings["multi_label"] else 1
            given = ranked[:count] if familiarity >= settings["threshold"] else []
            given = given or [settings["other"]] * bool(settings["other"])
            answer = {"input": str(item), "label": given[0] if given else None, "best": ranked[0]}
            answer |= {"confidence": float(chances.max()), "familiarity": familiarity}
            yield answer | ({"labels": given} if settings["multi_label"] else {})


class Network:
    """Gives a final and a middle vector for each item, each with its weight."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._session = _session(folder / settings["graph"])
        if "layout" in settings:
            from handful.models.tokens import Layout, Windows

            self._windows = Windows(folder / settings["tokenizer"], Layout(**settings["layout"]))

    def encode(self, items: Sequence[Any]) -> list[np.ndarray]:
        if "layout" in self._settings:
            outputs, starts = self._windows.run(self._run, items)
            outputs = [np.add.reduceat(_unit(each), starts) for each in outputs]
        else:
            from handful.inputs.pixels import squashed

            found = (self._run(squashed([item], self._settings["side"])) for item in items)
            outputs = list(map(np.concatenate, zip(*found, strict=True)))
        weighted = zip(outputs, self._settings["weights"], strict=True)
        return [_unit(output) * weight**0.5 for output, weight in weighted if weight]

    def _run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        names = (each.name for each in self._session.get_inputs())
        return self._session.run(None, dict(zip(names, inputs, strict=True)))


def opened(path: Any) -> Any:
    from PIL import Image

    from handful.inputs.pixels import drafted, prepared

    with Image.open(path) as image:
        return prepared(drafted(image))


def tidied(text: str, footer: list[str]) -> str:
    from handful.inputs.tidying import message_of, without_sentences

    return without_sentences(message_of(text, _Visible.of), _Hashed(footer))


def hashed(sentence: str) -> str:
    return hashlib.sha256(sentence.encode(errors="replace")).hexdigest()


class _Hashed(list[str]):
    """The sentences of a footer, which are the examples' own and so are kept only as hashes."""

    def __contains__(self, sentence: object) -> bool:
        return super().__contains__(hashed(str(sentence)))


class _Visible(HTMLParser):
    """A page's text without some tags and ".classes", with lines broken around others."""

    def __init__(self, unwanted: str, blocks: str) -> None:
        super().__init__()
        self.unwanted, self.blocks = set(unwanted.split(", ")), blocks.split(", ")
        self.text, self.hiding = "", list[str]()

    @classmethod
    def of(cls, html: str, unwanted: str, blocks: str) -> str:
        (parser := cls(unwanted, blocks)).feed(html)
        parser.close()
        return parser.text

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        names = {tag, *(f".{name}" for name in (dict(attrs).get("class") or "").split())}
        if self.hiding[:1] == [tag] or (not self.hiding and names & self.unwanted):
            self.hiding.append(tag)
        self.handle_data("\n" * (tag in self.blocks))

    def handle_endtag(self, tag: str) -> None:
        self.handle_data("\n" * (tag in self.blocks))
        if self.hiding[:1] == [tag]:
            self.hiding.pop()

    def handle_data(self, data: str) -> None:
        self.text += "" if self.hiding else data


def _session(file: Path) -> onnxruntime.InferenceSession:
    """The sessions take turns, so an idle one must not spin on the cores."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(file, options)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


if __name__ == "__main__":
    inputs = sys.argv[1:] or [line.strip() for line in sys.stdin if line.strip()]
    for result in Classifier().predict(inputs):
        print(json.dumps(result))
