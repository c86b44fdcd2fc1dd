"""What each interaction looks like, in words from a file or from a local language model, and as a vector."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import TypeAdapter
from tqdm import tqdm

from lookalike.datasets.cache import cached_array
from lookalike.datasets.problems import raise_together, reading
from lookalike.models.inp_cc.config import InteractionClass
from lookalike.training.devices import local_device
from lookalike.training.interactions.config import Calibration
from lookalike.training.interactions.tables import words

QUESTION = "Describe what a person does with their hands, legs and eyes when they {} a {}."
TEXTS_PER_BATCH = 32

log = logging.getLogger(__name__)


def descriptions(classes: Sequence[InteractionClass], config: Calibration) -> list[str]:
    return _read(config.descriptions, classes) if config.descriptions else _write(classes, config.writer)


def save_descriptions(path: Path, classes: Sequence[InteractionClass], config: Calibration) -> None:
    """Those that a model wrote, marked so, in a form that can be corrected and given back as `descriptions`."""
    texts = {" ".join(each): [text] for each, text in zip(classes, descriptions(classes, config), strict=True)}
    content = {"model_written_by": config.writer, "descriptions": texts}
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False), "utf-8")


def embed_descriptions(classes: Sequence[InteractionClass], config: Calibration) -> np.ndarray:
    """[C, F], of unit length: the mean of the encoder's tokens."""
    texts = [f"{words(' '.join(c))}: {text}" for c, text in zip(classes, descriptions(classes, config), strict=True)]

    @torch.no_grad()
    def compute() -> np.ndarray:
        from transformers import AutoTokenizer, T5EncoderModel  # slow to import

        tokenize, rows = AutoTokenizer.from_pretrained(config.encoder), []
        model = T5EncoderModel.from_pretrained(config.encoder, use_safetensors=True).to(local_device()).eval()
        for part in _batches(texts, "Embedding descriptions"):
            tokens = tokenize(part, padding=True, truncation=True, return_tensors="pt").to(model.device)
            rows.append((model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1))
        return F.normalize(torch.cat(rows).float(), dim=-1).cpu().numpy()

    return cached_array("description-vectors", [config.encoder, texts], compute)


def _read(path: Path, classes: Sequence[InteractionClass]) -> list[str]:
    with reading(path):
        content = json.loads(path.read_bytes())
        content = content.get("descriptions", content) if isinstance(content, dict) else content
        sentences = TypeAdapter(dict[str, list[str] | str]).validate_python(content)
        texts = {words(name): text if isinstance(text, str) else " ".join(text) for name, text in sentences.items()}
        names = [words(" ".join(each)) for each in classes]
        raise_together([f"{name!r} has no description" for name in names if name not in texts])
    return [texts[name] for name in names]


def _write(classes: Sequence[InteractionClass], writer: str) -> list[str]:
    questions = [QUESTION.format(*map(words, each)) for each in classes]

    def compute() -> np.ndarray:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer  # slow to import

        log.info("%s is writing descriptions of %d classes", writer, len(classes))
        tokenize, texts = AutoTokenizer.from_pretrained(writer), []
        model = AutoModelForSeq2SeqLM.from_pretrained(writer, use_safetensors=True).to(local_device()).eval()
        for part in _batches(questions, "Writing descriptions"):
            tokens = tokenize(part, padding=True, return_tensors="pt").to(model.device)
            written = model.generate(**tokens, max_new_tokens=24, do_sample=False, no_repeat_ngram_size=2)
            texts += tokenize.batch_decode(written, skip_special_tokens=True)
        return np.array(texts)

    return cached_array("descriptions", [writer, questions], compute).tolist()


def _batches(texts: list[str], title: str) -> Iterator[list[str]]:
    for start in tqdm(range(0, len(texts), TEXTS_PER_BATCH), title, leave=False, disable=None):
        yield texts[start : start + TEXTS_PER_BATCH]
