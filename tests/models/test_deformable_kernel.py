"""The kernel's own source and arguments, built for the CPU with `cc`. For GPUs it is compiled here, but not run."""

import ctypes
import subprocess
from functools import cache

import kernel_cases
import pytest
import torch
from networks import pixels, tiny_network

from lookalike.models.layers import deformable_kernel
from lookalike.models.layers.deformable import use_operation
from lookalike.models.layers.deformable_kernel import THREADS, KernelError, compile_kernel, sample_fused, source

CUDA_IN_C = """#include <math.h>
#define __device__
#define __global__
struct { unsigned x; } blockIdx, threadIdx, blockDim;
"""


@pytest.fixture(scope="module")
def host_library(tmp_path_factory):
    @cache
    def build(levels, half):
        path = tmp_path_factory.mktemp("kernel") / "kernel.so"
        text = CUDA_IN_C + source(levels, half).replace('extern "C"', "")
        subprocess.run(
            ["cc", "-xc", "-", "-O1", "-shared", "-fPIC", "-o", path, "-lm"], input=text.encode(), check=True
        )
        return ctypes.CDLL(path)

    return build


@pytest.fixture
def on_the_cpu(host_library, monkeypatch):
    """Each thread of each block is one call."""

    def launch(call, stream):
        library, arguments = host_library(len(call.map_shapes), call.half), call.arguments()
        block, thread, threads = (ctypes.c_uint.in_dll(library, name) for name in ("blockIdx", "threadIdx", "blockDim"))
        threads.value = THREADS
        for block.value in range(call.blocks):
            for thread.value in range(THREADS):
                library.deformable_attention(*arguments)

    monkeypatch.setattr(deformable_kernel, "launch", launch)
    monkeypatch.setattr(deformable_kernel, "current_stream", lambda device: 0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("shape", kernel_cases.SHAPES)
def test_the_kernel_matches_the_reference_at_odd_sizes_and_past_the_edges(on_the_cpu, shape, dtype):
    kernel_cases.assert_matches_the_reference(sample_fused, shape, dtype)


def test_a_location_that_is_not_a_number_reads_nothing(on_the_cpu):
    values, locations, weights = kernel_cases.inputs(kernel_cases.SHAPES[1], torch.float32)
    for wild in (torch.nan, torch.inf, -torch.inf):
        assert not sample_fused(values, torch.full_like(locations, wild), weights).any()


def test_a_network_gives_the_same_boxes_with_the_kernel(on_the_cpu):
    model, boxes, yes = tiny_network("small"), torch.tensor([[[[0.4, 0.5, 0.3, 0.2]]]]), torch.ones(1, 1, 1).bool()
    features = model.encode_image(pixels("coffee", 98, 70))

    def detect():
        return model.detect(features, model.encode_prompts(features, boxes, yes), yes[0]).layers[-1]

    expected = detect()
    use_operation(model, sample_fused)
    torch.testing.assert_close(detect(), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("levels", "half", "capability"), [(1, True, (7, 5)), (2, True, (9, 0)), (5, False, (12, 0))])
def test_the_kernel_compiles_to_gpu_machine_code(levels, half, capability):
    code = compile_kernel(levels, half, capability)
    assert code.startswith(b"\x7fELF") and b".text.deformable_attention\0" in code


def test_a_gpu_that_is_too_old_is_named():
    with pytest.raises(KernelError, match=r"\(3, 5\).*architecture"):
        compile_kernel(1, True, (3, 5))
