"""What a pretrained network expects of its inputs, as its own files say."""

from pathlib import Path
from typing import Literal

import transformers

from handful.models import networks
from handful.models.catalogue import Job
from handful.models.tokens import Layout, Windows

# Attention's cost grows with the square of the window, and sentence encoders learn on short texts.
_LONGEST_WINDOW = 256


def read_config(source: Path) -> transformers.PretrainedConfig:
    return transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)


def kind_taken(config: transformers.PretrainedConfig) -> Literal["text", "picture"]:
    takes_pictures = hasattr(config, "vision_config") or hasattr(config, "num_channels")
    return "picture" if takes_pictures else "text"


def own_side(source: Path, config: transformers.PretrainedConfig) -> int:
    crop = networks.read_settings(source / "preprocessor_config.json").get("crop_size")
    if isinstance(crop, dict):
        return crop["height"]
    return getattr(getattr(config, "vision_config", config), "image_size", 224)


def save_tokenizer(
    source: Path, config: transformers.PretrainedConfig, job: Job, target: Path
) -> Windows:
    if (source / "tokenizer.json").is_file() and config.model_type == "siglip":
        # transformers would pick SentencePiece's own tokenizer, which cannot be saved this way.
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(source)
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))

    if job == "names":
        window = config.text_config.max_position_embeddings
    elif job == "pair" and networks.is_deberta(config):
        window = config.position_buckets // 2
    else:
        trained = networks.read_settings(source / "sentence_bert_config.json")
        longest = trained.get("max_seq_length") or config.max_position_embeddings - 2
        window = min(longest, _LONGEST_WINDOW)

    word, framed = tokenizer.encode("a", add_special_tokens=False), tokenizer.encode("a")
    start = framed.index(word[0])
    layout = Layout(
        first=framed[:start],
        last=framed[start + len(word) :],
        pad=tokenizer.pad_token_id or 0,
        window=window,
        fixed_length=job == "names",
        claim_first=getattr(config, "claim_first", False),
    )
    return Windows(target / "tokenizer.json", layout)
