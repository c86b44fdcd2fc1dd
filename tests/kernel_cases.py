"""Inputs for the fused attention kernel, shared by the tests and by benchmarks/gpu_check.py."""

import torch

from lookalike.models.layers.deformable import sample_with_grids

SHAPES = [
    # images, queries, heads, channels, points, level sizes
    (1, 1, 1, 1, 1, [(1, 1)]),
    (2, 7, 3, 5, 4, [(9, 4)]),
    (3, 33, 8, 32, 4, [(14, 22), (7, 11)]),
    (2, 5, 7, 43, 3, [(5, 9), (1, 6), (3, 1), (2, 2), (1, 1)]),  # more channels than a block has threads
    (1, 64, 2, 4, 2, [(3, 3001)]),  # float16 coordinates would be out by a whole cell
]


def inputs(shape, dtype, device="cpu"):
    images, queries, heads, channels, points, sizes = shape
    torch.manual_seed(0)
    values = [torch.randn(images, *size, heads, channels, device=device).to(dtype) for size in sizes]
    locations = torch.rand(images, queries, heads, len(sizes), points, 2, device=device) * 1.6 - 0.3
    locations[:, 1:2] = locations[:, 1:2].round()  # exactly on the edges
    locations[:, 2:3] *= 1e12
    return values, locations, torch.rand(locations.shape[:-1], device=device)


def assert_matches_the_reference(operation, shape, dtype, device="cpu"):
    given = inputs(shape, dtype, device)
    found = operation(*given)
    assert found.dtype == dtype
    # A float32 location is itself only good to a ten-millionth of the map's side.
    slack = 1e-5 + 1e-6 * max(map(max, shape[-1]))
    expected = sample_with_grids(given[0], given[1].clamp(-9, 9), given[2])
    torch.testing.assert_close(found.float(), expected, atol=slack, rtol=torch.finfo(dtype).eps)
