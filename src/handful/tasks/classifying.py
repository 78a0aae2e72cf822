"""A classifier's knowledge, fitted for each encoder that its inputs call for."""

from itertools import batched

import numpy as np

from handful.core.judge import Verdicts
from handful.errors import ModelError
from handful.feedback import notice
from handful.inputs.items import Kind
from handful.models.catalogue import Reader
from handful.models.pair import PairModel
from handful.tasks.knowledge import Knowledge
from handful.tasks.panel import Panel, make_panel
from handful.tasks.predictor import Answering
from handful.tasks.results import Neighbour, Prediction
from handful.tasks.streaming import Opened

_MOST_COSINES = 2**25


class Classifying(Answering[Prediction]):
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._panels: dict[Reader, Panel] = {}
        self._unavailable: set[Reader] = set()
        self._names = [label.name for label in knowledge.classes]

    def panel(self, reader: Reader) -> Panel:
        if reader not in self._panels:
            self._panels[reader] = make_panel(self.knowledge, reader)
        return self._panels[reader]

    def home(self, kind: Kind) -> Panel:
        return self.panel(self.knowledge.home_reader(kind))

    def prepare(self) -> None:
        if self.knowledge.kind and self.knowledge.classes:
            self.home(self.knowledge.kind).prepare()

    def revisions(self) -> dict[str, str]:
        revisions: dict[str, str] = {}
        for panel in list(self._panels.values()):
            revisions |= panel.encoder.revisions
            if panel.judge.pair and panel.pair_model == PairModel():
                revisions[panel.pair_model.network.repo] = panel.pair_model.network.revision
        return revisions or dict(self.knowledge.backend.pins)

    def failure(self, shown: str, error: str) -> Prediction:
        labels = () if self.knowledge.settings.multi_label else None
        return Prediction(shown, labels=labels, error=error)

    def answer(self, kind: Kind, chunk: list[Opened]) -> list[Prediction]:
        routes = self.knowledge.readers([each.content for each in chunk], kind)
        results = {}
        step = max(_MOST_COSINES // max(len(self.knowledge.examples), 1), 1)
        for route in dict.fromkeys(routes):
            panel, is_readable = self._panel_for(kind, *route)
            routed = (row for row, each in enumerate(routes) if each == route)
            for rows in batched(routed, step, strict=False):
                verdicts = panel.decide([chunk[row].content for row in rows])
                for at, row in enumerate(rows):
                    shown = chunk[row].source.shown
                    results[row] = self._predict(panel, verdicts, at, shown, is_readable)
        return [results[row] for row in range(len(chunk))]

    def _panel_for(self, kind: Kind, reader: Reader, is_readable: bool) -> tuple[Panel, bool]:
        """Offline, one foreign text is unknown; it does not stop the run."""
        if reader != self.knowledge.home_reader(kind) and reader not in self._unavailable:
            try:
                self.panel(reader)
            except ModelError as error:
                notice(f"Texts in other languages will be unknown. {error}")
                self._unavailable.add(reader)
        if reader in self._unavailable:
            return self.home(kind), False
        return self.panel(reader), is_readable

    def _predict(
        self, panel: Panel, verdicts: Verdicts, row: int, shown: str, is_readable: bool
    ) -> Prediction:
        knowledge, chances = self.knowledge, verdicts.chances[row]
        best = self._names[chances.argmax()]
        familiarity = float(verdicts.familiarity[row]) if is_readable else 0.0
        unknown = familiarity < panel.threshold
        label, labels = knowledge.other if unknown else best, None
        if knowledge.settings.multi_label:
            given = [c for c in np.argsort(-chances) if chances[c] >= panel.judge.label_cut]
            labels = tuple(self._names[c] for c in given if not unknown)
            labels = labels or ((knowledge.other,) if knowledge.other else ())
            label = labels[0] if labels else None
        nearest = tuple(
            Neighbour(knowledge.examples[i].id, knowledge.examples[i].shown, best, similarity)
            for i, similarity in zip(
                verdicts.nearest[row], verdicts.similarities[row].tolist(), strict=True
            )
            if i >= 0
        )
        scores = dict(zip(self._names, chances.tolist(), strict=True))
        return Prediction(
            shown, label, best, scores[best], familiarity, labels, unknown, None, scores, nearest
        )
