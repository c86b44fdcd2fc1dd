"""A frozen text tower's features of class names. They are computed once, so training never loads the tower."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from lookalike.datasets.cache import cached_array
from lookalike.training.config import TextTower

CLIP_TEMPLATES = (
    "a photo of a {}.",
    "a clear photo of a {}.",
    "a cropped photo of a {}.",
    "a photo that appears to contain a {}.",
    "a low resolution photo of a {}.",
)
NAMES_PER_BATCH = 256

Encoder = Callable[[list[str]], Tensor]


def text_features(names: Sequence[str], tower: TextTower) -> Tensor:
    """[C, F]"""
    words = [name.replace("_", " ") for name in names]

    @torch.no_grad()
    def compute() -> np.ndarray:
        encode = _clip(tower) if tower.library == "open_clip" else _sentence_encoder(tower)
        starts = tqdm(range(0, len(words), NAMES_PER_BATCH), "Encoding class names", leave=False, disable=None)
        return torch.cat([encode(words[start : start + NAMES_PER_BATCH]) for start in starts]).numpy()

    return torch.from_numpy(cached_array("text", [tower.model_dump(), CLIP_TEMPLATES, words], compute))


def _clip(tower: TextTower) -> Encoder:
    """The mean over the templates of the pooled output before CLIP's projection, not normalised."""
    try:
        import open_clip
    except ModuleNotFoundError as error:
        raise OSError("CLIP text features need open_clip: install Lookalike with its `clip` extra") from error
    try:
        model = open_clip.create_model(tower.name, tower.weights, require_pretrained=True).eval()
    except RuntimeError as error:
        raise OSError(f"cannot load CLIP {tower.name} with the weights {tower.weights}: {error}") from error
    text, tokenize = getattr(model, "text", model), open_clip.get_tokenizer(tower.name)
    text.text_projection = None

    def encode(names: list[str]) -> Tensor:
        phrasings = [[template.format(name) for name in names] for template in CLIP_TEMPLATES]
        return torch.stack([model.encode_text(tokenize(phrases)) for phrases in phrasings]).mean(0)

    return encode


def _sentence_encoder(tower: TextTower) -> Encoder:
    """The unit-length mean of the tokens, which is what MiniLM was trained to give."""
    from transformers import AutoModel, AutoTokenizer  # slow to import

    tokenize = AutoTokenizer.from_pretrained(tower.name)
    model = AutoModel.from_pretrained(tower.name, use_safetensors=True).eval()

    def encode(names: list[str]) -> Tensor:
        tokens = tokenize(names, padding=True, truncation=True, return_tensors="pt")
        return F.normalize((model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1), dim=-1)

    return encode
