"""The choices that a model is made with, and the encoder that follows from them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path

from handful.core.constants import Constants
from handful.core.rejection import DEFAULT_RATE
from handful.core.rules import PLAIN_RULES
from handful.core.verification import DEFAULT_FALSE_ACCEPTS
from handful.errors import DataError
from handful.feedback import listing
from handful.inputs.items import Kind
from handful.models.catalogue import PRESETS, Reader, Share
from handful.models.constants import constants_for
from handful.models.encoders import Encoder, OwnEncoder, PretrainedEncoder
from handful.models.engine import check_device
from handful.models.hub import in_catalogue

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

    def __post_init__(self) -> None:
        _check_choice("kind", self.kind or "text", ("text", "picture", "numbers"))
        _check_choice("preset", self.preset, tuple(PRESETS))
        _check_choice("rule", self.rule, RULES)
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
    def of(cls, encoder: str | os.PathLike[str] | Encoder | None, device: str) -> "Backend":
        """Return a backend that names a folder in full, so that it is found from anywhere."""
        if isinstance(encoder, str | os.PathLike):
            name = os.fspath(encoder)
            is_folder = Path(name).is_dir() and not in_catalogue(name)
            return cls(str(Path(name).resolve()) if is_folder else name, device)
        return cls(encoder, device)

    def shares(self, preset: str, reader: Reader) -> tuple[Share, ...]:
        if self.encoder is None:
            return PRESETS[preset][reader]
        return (Share(self.encoder, 0.75, 0.25),) if isinstance(self.encoder, str) else ()

    def open(self, preset: str, reader: Reader) -> PretrainedEncoder | OwnEncoder:
        is_text = reader in ("english", "multilingual")
        if self.encoder is None or isinstance(self.encoder, str):
            shares = self.shares(preset, reader)
            return PretrainedEncoder(
                shares, "text" if is_text else "picture", self.device, self.pins
            )
        return OwnEncoder(self.encoder, "text" if is_text else "picture")

    def constants(self, preset: str, reader: Reader) -> Constants:
        return constants_for(self.shares(preset, reader), reader)


def _check_choice(setting: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise DataError(f"There is no {setting} named {value!r}. Choose from {listing(choices)}.")
