"""The network that a run starts from."""

import torch

from lookalike.models.checkpoint import ADAPTERS_PREFIX
from lookalike.models.detr_vip.model import DetrVip
from lookalike.models.detr_vip.storage import load_detector
from lookalike.models.detr_vip.trunks import CompactTrunk
from lookalike.models.towers.swin import build_swin
from lookalike.training.adaptation import load_published
from lookalike.training.config import TrainingConfig, checkpoint_path
from lookalike.training.data.augmentation import plain_view
from lookalike.training.data.batches import Batches
from lookalike.training.tower_cache import TowerCache

APPEARANCE_SAMPLE_IMAGES = 32


def initial_network(config: TrainingConfig, batches: Batches, cache: TowerCache, device: torch.device) -> DetrVip:
    model = DetrVip(config.network_config())
    tower = model.config.tower
    if config.start_from is not None:
        path = checkpoint_path(config.start_from)
        new_adapters = {key: value for key, value in model.state_dict().items() if key.startswith(ADAPTERS_PREFIX)}
        try:
            model.load_state_dict(new_adapters | load_detector(path, config.backbone_dir).state_dict())
        except RuntimeError as error:
            raise ValueError(f"the weights of {path} do not fit `network`: {config.network}") from error
    elif isinstance(model.trunk, CompactTrunk):
        load_published(model.trunk.tower, config.backbone_dir)
        _standardise_appearance(model.to(device), batches, cache)
    elif tower.kind == "swin" and config.pretrained_swin:
        model.trunk.tower = build_swin(tower, config.backbone_dir or tower.repository)
    return model.to(device)


@torch.no_grad()
def _standardise_appearance(model: DetrVip, batches: Batches, cache: TowerCache) -> None:
    trunk, images, appearances = model.trunk, batches.corpus.images, []
    assert isinstance(trunk, CompactTrunk)
    for image in images[:: max(1, len(images) // APPEARANCE_SAMPLE_IMAGES)]:
        rgb_HW3 = torch.from_numpy(plain_view(image, batches.size_wh(1)).rgb_HW3).to(trunk.look_mean.device)
        appearance_BHWA = cache.encode_image(model, rgb_HW3[None]).appearance_BHWA
        assert appearance_BHWA is not None
        appearances.append(appearance_BHWA.flatten(0, 2) / trunk.look_log_gain.exp())
    std_A, mean_A = torch.std_mean(torch.cat(appearances), 0)
    trunk.look_mean.copy_(mean_A)
    trunk.look_std.copy_(std_A)
