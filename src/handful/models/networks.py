"""Pretrained transformers as torch modules with plain tensors in and out, ready to trace."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from handful.models.catalogue import Job

CLASSIFIERS = transformers.AutoModelForSequenceClassification
TAGGERS = transformers.AutoModelForTokenClassification


def build(folder: Path, job: Job) -> nn.Module:
    """Load the network in a folder for one job, in float32."""
    networks: dict[Job, Callable[[Path], nn.Module]] = {
        "text": TextNetwork,
        "picture": PictureNetwork,
        "names": NameNetwork,
        "pair": lambda folder: pair_network(load(folder, CLASSIFIERS)),
        "words": WordNetwork,
        "marks": lambda folder: MarkNetwork(load(folder, TAGGERS)),
    }
    return networks[job](folder).eval().requires_grad_(False)


def read_settings(path: Path) -> dict[str, Any]:
    """Return one of a network's optional settings files."""
    return json.loads(path.read_bytes()) if path.is_file() else {}


def load(folder: Path, auto: Any = transformers.AutoModel, **settings: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return auto.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, **settings
    )


def is_deberta(config: Any) -> bool:
    return getattr(config, "position_buckets", 0) > 0


def pair_network(model: Any) -> PairNetwork:
    return DebertaPairNetwork(model) if is_deberta(model.config) else PairNetwork(model)


def _middle(hidden_states: tuple[Tensor, ...]) -> Tensor:
    return hidden_states[(len(hidden_states) - 1) * 2 // 3]


class TextNetwork(nn.Module):
    """Token ids and their mask become a final and a middle vector."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = load(folder)
        pooling = read_settings(folder / "1_Pooling" / "config.json")
        self.pools_first_token = pooling.get("pooling_mode_cls_token", False)

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        last, weights = output.last_hidden_state, mask[..., None]
        final = last[:, 0] if self.pools_first_token else (last * weights).sum(dim=1)
        return final, (_middle(output.hidden_states) * weights).sum(dim=1)


class WordNetwork(nn.Module):
    """Token ids and their mask become each token's vectors at a third, two thirds and the top."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = load(folder)

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor]:
        layers = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        thirds = [layers.hidden_states[(len(layers.hidden_states) - 1) * n // 3] for n in (1, 2, 3)]
        return (torch.cat(thirds, dim=-1) * mask[..., None],)


class MarkNetwork(nn.Module):
    """A type's name with a text becomes each token's logits: outside, beginning and inside."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor]:
        return (self.model(input_ids=ids, attention_mask=mask).logits * mask[..., None],)


class PictureNetwork(nn.Module):
    """Bytes of shape (batch, side, side, 3) become a final and a middle vector."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, folder: Path) -> None:
        super().__init__()
        model = load(folder)
        self.model = getattr(model, "vision_model", model)
        self.projection = getattr(model, "visual_projection", nn.Identity())
        settings = read_settings(folder / "preprocessor_config.json")
        self.register_buffer("mean", 255 * torch.tensor(settings.get("image_mean", 0.5)))
        self.register_buffer("deviation", 255 * torch.tensor(settings.get("image_std", 0.5)))
        # ViT's checkpoints lack the pooler that transformers would fill with random weights.
        self.pools_first_token = model.config.model_type in ("vit", "deit")

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        scaled = ((pixels.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)
        output = self.model(pixel_values=scaled, output_hidden_states=True)
        final = output.last_hidden_state[:, 0] if self.pools_first_token else output.pooler_output
        middle = _middle(output.hidden_states)
        is_feature_map = middle.dim() == 4
        return self.projection(final.flatten(1)), middle.mean(dim=(2, 3) if is_feature_map else 1)


class NameNetwork(nn.Module):
    """The text half of SigLIP or CLIP: token ids become a vector among the pictures' vectors."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        model = load(folder)
        self.model = model.text_model
        self.projection = getattr(model, "text_projection", nn.Identity())

    def forward(self, ids: Tensor) -> tuple[Tensor]:
        return (self.projection(self.model(input_ids=ids).pooler_output),)


class PairNetwork(nn.Module):
    """A text with a claim becomes the claim's log-odds."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.yes = model, model.config.label2id["entailment"]

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor]:
        logits = self._logits(ids, mask)
        return (logits[:, self.yes] - logits[:, 1 - self.yes],)

    def _logits(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.model(input_ids=ids, attention_mask=mask).logits


class DebertaPairNetwork(PairNetwork):
    """DeBERTa-v3 (He et al. 2021, arXiv:2111.09543).

    It gives what transformers' forward pass gives, with less work. Attention meets only the
    relative positions that the input is long enough to have, and the last layer finishes only
    the token that the classifier reads. Inputs are at most half of `position_buckets` long, the
    range in which each distance has a bucket of its own.
    """

    def _logits(self, ids: Tensor, mask: Tensor) -> Tensor:
        encoder = self.model.deberta.encoder
        positions = encoder.get_rel_embedding()[None]
        hidden = self.model.deberta.embeddings(input_ids=ids, mask=mask)
        for layer in encoder.layer:
            context = self._attend(layer.attention.self, hidden, positions, mask)
            if layer is encoder.layer[-1]:
                context, hidden = context[:, :1], hidden[:, :1]
            hidden = layer.attention.output(context, hidden)
            hidden = layer.output(layer.intermediate(hidden), hidden)
        return self.model.classifier(self.model.pooler(hidden))

    def _attend(self, attention: Any, hidden: Tensor, positions: Tensor, mask: Tensor) -> Tensor:
        length, zero = hidden.shape[1], positions.shape[1] // 2
        steps = torch.arange(length, device=hidden.device)
        distances, heads = steps[:, None] - steps + length, self.model.config.num_attention_heads

        def by_head(vectors: Tensor) -> Tensor:
            return vectors.unflatten(-1, (heads, -1)).transpose(1, 2)

        def against_positions(content: Tensor, projection: nn.Module, columns: Tensor) -> Tensor:
            table = by_head(projection(positions))[:, :, zero - length : zero + length]
            cells = (steps[:, None] * 2 * length + columns).flatten()
            picked = (content @ table.transpose(-1, -2)).flatten(2).index_select(2, cells)
            return picked.reshape(-1, heads, length, length)

        query, key = by_head(attention.query_proj(hidden)), by_head(attention.key_proj(hidden))
        scores = (
            query @ key.transpose(-1, -2)
            + against_positions(query, attention.key_proj, distances)
            + against_positions(key, attention.query_proj, distances.T).transpose(-1, -2)
        ) / (3 * attention.attention_head_size) ** 0.5
        weights = (scores + (mask[:, None, None] - 1) * 1e4).softmax(dim=-1)
        return (weights @ by_head(attention.value_proj(hidden))).transpose(1, 2).flatten(2)
