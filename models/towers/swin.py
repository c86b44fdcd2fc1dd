"""The Swin transformer (Liu et al. 2021), which is trained with the detector."""

from pathlib import Path

from torch import nn

from lookalike.models.detr_vip.config import SwinTower


def build_swin(config: SwinTower, pretrained: str | Path | None = None) -> nn.Module:
    """Swin with random weights, or with those of `pretrained`, a name on the hub or a folder."""
    from transformers import SwinBackbone, SwinConfig  # slow to import, and only these presets need it

    settings = SwinConfig(
        embed_dim=config.width,
        depths=list(config.depths),
        num_heads=list(config.heads),
        window_size=config.window,
        drop_path_rate=config.drop_path,
    )
    settings.out_indices = list(config.stages)
    if pretrained is None:
        return SwinBackbone(settings)
    return SwinBackbone.from_pretrained(pretrained, config=settings, use_safetensors=True)
