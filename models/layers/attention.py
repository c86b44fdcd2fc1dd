"""Multi-head attention."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MASKED = -1e4
"""The logit of whatever is masked out. It is finite, so no softmax gives NaN, and it fits in float16."""


def attend(query_BQD: Tensor, key_BTD: Tensor, value_BTD: Tensor, heads: int, mask_BQT: Tensor | None = None) -> Tensor:
    """Attention over projected inputs.

    The mask may broadcast. It is added to the logits or, if boolean, says what is allowed: at least one key a query.
    """
    mask = None if mask_BQT is None else mask_BQT[:, None]
    query, key, value = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (query_BQD, key_BTD, value_BTD))
    if torch.onnx.is_in_onnx_export():
        # The exporter's own translation adds several passes over the attention matrix to look for NaN.
        logits = (query * query.shape[-1] ** -0.5) @ key.mT
        if mask is not None:
            logits = torch.where(mask, logits, MASKED) if mask.dtype == torch.bool else logits + mask
        attended = logits.softmax(-1) @ value
    else:
        attended = F.scaled_dot_product_attention(query, key, value, mask)
    return attended.transpose(1, 2).flatten(2)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def forward(
        self, query_BQD: Tensor, key_BTD: Tensor, value_BTD: Tensor, allowed_BQT: Tensor | None = None
    ) -> Tensor:
        projected = self.query(query_BQD), self.key(key_BTD), self.value(value_BTD)
        return self.output(attend(*projected, self.heads, allowed_BQT))
