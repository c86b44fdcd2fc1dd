import numpy as np
import onnx
import torch

from lookalike.export.bind import with_weights
from lookalike.export.sessions import cpu_session
from lookalike.export.siglip_tuning import patch_head
from lookalike.export.stages import SIGLIP_GRAPHS, SIGLIP_POOLED, SIGLIP_VALUES, WEIGHT_PREFIX
from lookalike.models.towers.siglip import Pooling
from lookalike.models.towers.siglip_sizes import PATCH, PIXELS, WIDTH


@torch.no_grad()
def test_a_patchs_vector_is_what_pooling_that_patch_alone_gives():
    torch.manual_seed(0)
    pooling, tokens = Pooling(), torch.randn(1, (PIXELS // PATCH) ** 2, WIDTH)
    weights = {f"head.{name}": each.numpy() for name, each in pooling.state_dict().items()}
    vision = onnx.load(SIGLIP_GRAPHS["vision"])
    (normed,) = (node.output[0] for node in vision.graph.node if f"{WEIGHT_PREFIX}post_layernorm.weight" in node.input)
    inputs = [normed, *(WEIGHT_PREFIX + name for name in weights)]
    head = with_weights(onnx.utils.Extractor(vision).extract_model(inputs, [SIGLIP_VALUES, "vector"]), weights)

    values, _ = cpu_session(head.SerializeToString(), 1).run(None, {normed: tokens.numpy()})
    (patches,) = cpu_session(patch_head(head).SerializeToString(), 1).run(None, {SIGLIP_POOLED: values})
    for at in (0, 100):
        np.testing.assert_allclose(patches[:, at], pooling(tokens[:, at, None]), atol=1e-4)
