import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import DeformableDetrConfig
from transformers.models.deformable_detr import modeling_deformable_detr as theirs

from lookalike.models.layers.deformable import (
    DeformableAttention,
    sample_with_gathers,
    sample_with_grids,
    use_operation,
)
from lookalike.models.layers.maps import maps_to_tokens

OPERATIONS = [sample_with_grids, sample_with_gathers]


@pytest.mark.parametrize("operation", OPERATIONS)
@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=4), st.integers(0, 999))
def test_each_operation_matches_transformers_at_odd_sizes_and_past_the_edges(operation, sizes, seed):
    torch.manual_seed(seed)
    values = [torch.randn(2, height, width, 3, 5) for height, width in sizes]
    locations = torch.rand(2, 7, 3, len(sizes), 4, 2) * 1.6 - 0.3
    locations[:, 0] = locations[:, 0].round()
    weights = torch.rand(2, 7, 3, len(sizes), 4)
    flat = torch.cat([value.flatten(1, 2) for value in values], 1)
    expected = theirs.MultiScaleDeformableAttention()(flat, torch.tensor(sizes), sizes, None, locations, weights, 64)
    torch.testing.assert_close(operation(values, locations, weights), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_the_whole_layer_matches_transformers(operation):
    torch.manual_seed(0)
    sizes = [(6, 9), (3, 5)]
    config = DeformableDetrConfig(d_model=32, num_feature_levels=2)
    reference = theirs.DeformableDetrMultiscaleDeformableAttention(config, num_heads=4, n_points=3)
    layer = DeformableAttention(32, heads=4, levels=2, points=3)
    names = {
        "offset": "sampling_offsets",
        "weight": "attention_weights",
        "value": "value_proj",
        "output": "output_proj",
    }
    for ours, other in names.items():
        layer.get_submodule(ours).load_state_dict(reference.get_submodule(other).state_dict())
    use_operation(layer, operation)

    maps, queries, boxes = [torch.randn(2, *size, 32) for size in sizes], torch.randn(2, 5, 32), torch.rand(2, 5, 2, 4)
    expected, _ = reference(
        queries,
        encoder_hidden_states=maps_to_tokens(maps),
        reference_points=boxes,
        spatial_shapes=torch.tensor(sizes),
        spatial_shapes_list=sizes,
    )
    torch.testing.assert_close(layer(queries, boxes, maps), expected)
