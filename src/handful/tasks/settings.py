"""The choices that a model is made with, and the encoder that follows from them."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Literal

from handful.checks import check_choice
from handful.core.constants import Constants
from handful.core.rejection import DEFAULT_RATE
from handful.core.rules import PLAIN_RULES
from handful.core.verification import DEFAULT_FALSE_ACCEPTS
from handful.errors import DataError
from handful.inputs.items import PLURALS, Kind
from handful.models.card import find_trained
from handful.models.catalogue import PRESETS, Reader, Share
from handful.models.constants import constants_for
from handful.models.encoders import FINAL, MIDDLE, Encoder, OwnEncoder, PretrainedEncoder
from handful.models.engine import check_device
from handful.models.hub import in_catalogue
from handful.models.trained import TrainedEncoder

OpenEncoder = PretrainedEncoder | OwnEncoder | TrainedEncoder

RULES = ("auto", "ridge", *PLAIN_RULES, "pair")


@dataclass(frozen=True)
class Settings:
    """What a model file records. See `Classifier` and `Verifier` for their meanings."""

    kind: Kind | None = None
    preset: str = "default"
    rule: str = "auto"
    multi_label: bool = False
    unknown_rate: float = DEFAULT_RATE
    threshold: float | None = None
    other: str | None = None
    features: tuple[str, ...] = ()
    """The columns that rows of numbers were read from."""
    group: str | None = None
    """The column that the examples' groups were read from."""
    false_accept_rate: float = DEFAULT_FALSE_ACCEPTS
    renamed: Mapping[str, str] = field(default_factory=dict)
    """For a tagger, the name that each folded tag stands for."""

    def __post_init__(self) -> None:
        check_choice("kind", self.kind or "text", ("text", "picture", "numbers"))
        check_choice("preset", self.preset, PRESETS)
        check_choice("rule", self.rule, RULES)
        if not isinstance(self.unknown_rate, Real) or not 0 <= self.unknown_rate < 1:
            raise DataError(
                f"The unknown rate is {self.unknown_rate!r}. Give a share from 0 to under 1, "
                "such as 0.05 for 5%."
            )
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise DataError(f"The threshold is {self.threshold}. Give one from 0 to 1.")
        if not isinstance(self.false_accept_rate, Real) or not 0 < self.false_accept_rate < 1:
            raise DataError(
                f"The false-accept rate is {self.false_accept_rate!r}. Give a share between 0 "
                "and 1, such as 0.01 for 1%."
            )
        if self.multi_label and self.rule in PLAIN_RULES:
            raise DataError(f"The rule {self.rule!r} picks one label. For several, use 'auto'.")


@dataclass(frozen=True)
class Backend:
    """Which networks to run, and where."""

    encoder: str | Encoder | None = None
    """In place of the preset's."""
    device: str = "auto"
    pins: Mapping[str, str] = field(default_factory=dict)
    """The revisions that a model file was made with."""

    def __post_init__(self) -> None:
        check_device(self.device)
        if not isinstance(self.encoder, str | Encoder | None):
            raise DataError("An encoder is a name, a folder, or an object with encode(items).")

    @classmethod
    def of(cls, encoder: str | os.PathLike[str] | Encoder | None, device: str) -> Backend:
        """Return a backend that names a folder in full, so that it is found from anywhere."""
        if isinstance(encoder, TrainedEncoder) and encoder.card.is_own:
            return cls(encoder, device)
        if not isinstance(encoder, str | os.PathLike):
            return cls(encoder, device)
        name = os.fspath(encoder)
        if not Path(name).is_dir() or in_catalogue(name):
            return cls(name, device)
        found = TrainedEncoder(name).folder if find_trained(Path(name)) else Path(name).resolve()
        return cls(str(found), device)

    @cached_property
    def trained(self) -> TrainedEncoder | None:
        """The encoder, if `train` made it."""
        if isinstance(self.encoder, str) and not in_catalogue(self.encoder):
            is_trained = find_trained(Path(self.encoder))
            return TrainedEncoder(self.encoder, device=self.device) if is_trained else None
        return self.encoder if isinstance(self.encoder, TrainedEncoder) else None

    @property
    def name(self) -> str | None:
        """What to call the encoder, if it is not the preset's."""
        if self.trained:
            return f"trained {self.trained.card.method}"
        encoder = self.encoder
        return encoder if isinstance(encoder, str | None) else type(encoder).__name__

    def shares(self, preset: str, reader: Reader) -> tuple[Share, ...]:
        if self.encoder is None:
            return PRESETS[preset][reader]
        return (Share(self.encoder, FINAL, MIDDLE),) if isinstance(self.encoder, str) else ()

    def open(self, preset: str, reader: Reader) -> OpenEncoder:
        kind: Literal["text", "picture"] = "picture" if "picture" in reader else "text"
        if self.trained:
            self.check_kind(kind)
            return self.trained
        if self.encoder is None or isinstance(self.encoder, str):
            return PretrainedEncoder(self.shares(preset, reader), kind, self.device, self.pins)
        return OwnEncoder(self.encoder, kind)

    def check_kind(self, kind: Kind) -> None:
        if self.trained and (own := self.trained.card.kind) != kind:
            raise DataError(
                f"The encoder was trained on {PLURALS.get(own, own)}, and these are "
                f"{PLURALS[kind]}. Choose another, or leave the choice to handful."
            )

    def constants(self, preset: str, reader: Reader, classes: Collection[str] = ()) -> Constants:
        usual = constants_for(self.shares(preset, reader), reader)
        return self.trained.constants(usual, classes) if self.trained else usual
