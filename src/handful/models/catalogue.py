"""The pretrained networks that handful knows, and the presets that join them."""

from dataclasses import dataclass
from typing import Literal

Job = Literal["text", "picture", "names", "pair", "words", "marks"]
"""What a network is compiled to do. "names" is the text half of a picture model. "words" gives a
vector for each token, and "marks" each token's tag for one named type."""


@dataclass(frozen=True)
class Pretrained:
    """A network on the Hugging Face hub or in a folder."""

    repo: str
    revision: str
    licence: str = ""
    megabytes: int = 0
    side: int | None = None
    """Pictures are squashed to this many pixels a side; None takes the network's own size."""


CATALOGUE = {
    "mpnet": Pretrained(
        "sentence-transformers/all-mpnet-base-v2",
        "e8c3b32edf5434bc2275fc9bab85f82640a19130",
        "Apache-2.0",
        440,
    ),
    "minilm": Pretrained(
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "Apache-2.0",
        90,
    ),
    "multilingual": Pretrained(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        "Apache-2.0",
        480,
    ),
    "siglip": Pretrained(
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "Apache-2.0",
        820,
    ),
    "dinov2": Pretrained(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "Apache-2.0",
        90,
        side=168,
    ),
}

PAIR_MODEL = Pretrained(
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0",
    "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    "MIT; trained partly on non-commercial data",
    380,
)


@dataclass(frozen=True)
class Share:
    """How much of the similarity between two items one network decides.

    `final` goes to its usual vector. `middle` goes to its tokens' mean at two thirds of its
    depth, which keeps the texture or phrasing that the usual vector has learned to ignore.
    """

    network: str
    final: float
    middle: float


Reader = Literal["english", "multilingual", "picture", "named picture"]
"""What an encoder has to read. "named picture" is for classes known by name alone."""

_MULTILINGUAL = (Share("multilingual", 0.7, 0.3),)
_PICTURE = (Share("siglip", 0.25, 0.25), Share("dinov2", 0.25, 0.25))

_BOTH: dict[Reader, tuple[Share, ...]] = {
    "english": (Share("mpnet", 0.42, 0.3), Share("minilm", 0.28, 0)),
    "multilingual": _MULTILINGUAL,
    "picture": _PICTURE,
    "named picture": _PICTURE,
}

PRESETS: dict[str, dict[Reader, tuple[Share, ...]]] = {
    "default": _BOTH,
    "balanced": _BOTH,
    "fast": {
        "english": (Share("minilm", 0.8, 0.2),),
        "multilingual": _MULTILINGUAL,
        "picture": (Share("dinov2", 0.5, 0.5),),
        "named picture": _PICTURE,
    },
}
"""Of two networks the smaller comes last, and is the one that `fast` has alone."""


@dataclass(frozen=True)
class Scouting:
    """When the smaller network may answer alone."""

    doubt: float
    """The most that its chance of being wrong may be."""
    picture_margin: float
    """How far above the threshold it must find a picture. It is poor at seeing that one is new."""
    needs_held_out: bool
    """Whether it keeps silent until held-out examples have set its own threshold."""


SCOUTING = {"default": Scouting(0.1, 0.25, True), "balanced": Scouting(0.4, 0, False)}
