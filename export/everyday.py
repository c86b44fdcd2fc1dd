"""python -m lookalike.export.everyday

Writes the shipped vectors of the everyday sentences, which would take minutes to encode at each first start.
"""

import numpy as np
from safetensors.numpy import save

from lookalike.export.sessions import cpu_session
from lookalike.export.siglip_tuning import bound_siglip
from lookalike.models.everyday import VECTORS_FILE, Everyday
from lookalike.models.towers.source import SIGLIP_TOKENS, SIGLIP_WEIGHTS, hub_file
from lookalike.models.towers.tokens import read_tokenizer, siglip_ids


def encode_everyday() -> dict[str, np.ndarray]:
    session = cpu_session(bound_siglip(hub_file(SIGLIP_WEIGHTS), "text").SerializeToString(), 1)
    tokenize = read_tokenizer(hub_file(SIGLIP_TOKENS))
    return {
        kind: np.array([session.run(None, {"input": siglip_ids(tokenize, text)})[0][0] for text in texts], np.float16)
        for kind, texts in Everyday.load().sentences.items()
    }


if __name__ == "__main__":
    VECTORS_FILE.write_bytes(save(encode_everyday()))
