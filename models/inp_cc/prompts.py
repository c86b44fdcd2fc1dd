"""The interaction-aware prompts: a few tokens for each image, chosen by its fingerprint."""

import torch
from torch import Tensor, nn

from lookalike.models.inp_cc.config import PromptConfig
from lookalike.models.inp_cc.decoder import quick_mlp


class InteractionPrompts(nn.Module):
    def __init__(self, config: PromptConfig, width: int, fingerprint_width: int) -> None:
        super().__init__()
        self.config, std = config, config.start_std
        self.common = nn.Parameter(std * torch.randn(config.length, width))
        if config.pool:
            self.rows = nn.Parameter(std * torch.randn(config.pool, 1, config.length))
            self.columns = nn.Parameter(std * torch.randn(config.pool, 1, width))
            self.key_of_token = quick_mlp(width, width // 2, fingerprint_width, std=min(std, 0.1))
            self.key_of_prompt = quick_mlp(config.length, config.length // 2, 1, std=std)

    def pool(self) -> Tensor:
        """[M, L, D]: the common prompt, scaled by each rank-one matrix."""
        return (self.rows.mT @ self.columns) * self.common

    def forward(self, fingerprint_BF: Tensor) -> Tensor:
        """[B, L, D]. As in the authors' code, the weights are a softmax over the whole pool."""
        if not self.config.pool:
            return self.common.expand(fingerprint_BF.shape[0], -1, -1)
        # The keys can nearly tie, and float16 would then select other prompts. Export would halve a MatMul too.
        with torch.autocast(fingerprint_BF.device.type, enabled=False):
            pool_MLD = self.pool()
            keys_MF = self.key_of_prompt(self.key_of_token(pool_MLD).mT)[..., 0]
            logits_BM = (fingerprint_BF[:, None] * keys_MF).sum(-1)
        weight_BS, index_BS = logits_BM.softmax(-1).topk(self.config.selected, -1)
        return (weight_BS[..., None, None] * pool_MLD[index_BS]).sum(1)
