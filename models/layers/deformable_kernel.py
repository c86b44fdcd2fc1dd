"""Compiles and launches the fused kernel, for PyTorch and for the TensorRT plugin alike.

It has no backward pass, so training uses `grid_sample`.
"""

import ctypes
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from cuda.bindings import driver, nvrtc
from torch import Tensor

SOURCE = Path(__file__).with_suffix(".cu")
THREADS = 256


class KernelError(OSError):
    pass


class Call(NamedTuple):
    """One launch, in terms of raw memory. Every array is contiguous."""

    pointers: Sequence[int]
    """Of each level's map, the locations, the weights and the result."""
    map_shapes: Sequence[Sequence[int]]
    """(B, H, W, M * C)"""
    location_shape: Sequence[int]
    """(B, Q, M, L, P, 2)"""
    half: bool
    """Whether the maps and the result are float16. Everything else is float32."""

    @property
    def blocks(self) -> int:
        return self.location_shape[0] * self.location_shape[1]

    def arguments(self) -> list[ctypes.c_void_p | ctypes.c_int]:
        _, queries, heads, _, points, _ = self.location_shape
        sizes = [side for shape in self.map_shapes for side in shape[1:3]]
        numbers = [*sizes, self.map_shapes[0][3], queries, heads, points]
        return [*map(ctypes.c_void_p, self.pointers), *map(ctypes.c_int, numbers)]


def source(levels: int, half: bool) -> str:
    each_level = " ".join(f"X({level})" for level in range(levels))
    return f"#define FOR_LEVELS(X) {each_level}\n#define HALF {int(half)}\n{SOURCE.read_text('utf-8')}"


def compile_kernel(levels: int, half: bool, capability: tuple[int, int]) -> bytes:
    """Machine code for one kind of GPU, which unlike PTX also loads on a driver that is older than NVRTC."""
    program = _checked(nvrtc.nvrtcCreateProgram(source(levels, half).encode(), SOURCE.name.encode(), 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_%d%d" % capability])
        if status:
            log = bytes(_checked(nvrtc.nvrtcGetProgramLogSize(program)))
            _checked(nvrtc.nvrtcGetProgramLog(program, log))
            raise KernelError(f"NVRTC cannot compile the attention kernel for {capability}: {log[:-1].decode()}")
        code = bytes(_checked(nvrtc.nvrtcGetCUBINSize(program)))
        _checked(nvrtc.nvrtcGetCUBIN(program, code))
        return code
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def launch(call: Call, stream: int) -> None:
    kernel, arguments = _kernel(len(call.map_shapes), call.half), call.arguments()
    addresses = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    grid, block = (call.blocks, 1, 1), (THREADS, 1, 1)
    _checked(driver.cuLaunchKernel(kernel, *grid, *block, 0, driver.CUstream(stream), ctypes.addressof(addresses), 0))


def sample_fused(values: Sequence[Tensor], location_BQMLP2: Tensor, weight_BQMLP: Tensor) -> Tensor:
    """The `DeformableOperation` of a GPU, for float16 or float32 values."""
    dtype = torch.float16 if values[0].dtype == torch.float16 else torch.float32
    maps = [value_BHWMC.flatten(3).to(dtype).contiguous() for value_BHWMC in values]
    result_BQD = maps[0].new_empty(*location_BQMLP2.shape[:2], maps[0].shape[3])
    tensors = [*maps, location_BQMLP2.float().contiguous(), weight_BQMLP.float().contiguous(), result_BQD]
    pointers, shapes = [tensor.data_ptr() for tensor in tensors], [map_BHWD.shape for map_BHWD in maps]
    launch(Call(pointers, shapes, location_BQMLP2.shape, dtype == torch.float16), current_stream(result_BQD.device))
    return result_BQD


def current_stream(device: torch.device) -> int:
    return torch.cuda.current_stream(device).cuda_stream


@cache
def _kernel(levels: int, half: bool) -> Any:
    code = compile_kernel(levels, half, torch.cuda.get_device_capability())
    torch.cuda.synchronize()  # gives this thread PyTorch's context, which the module is loaded into
    return _checked(driver.cuModuleGetFunction(_checked(driver.cuModuleLoadData(code)), b"deformable_attention"))


def _checked(reply: tuple[Any, ...]) -> Any:
    """CUDA's bindings return a status, and then any result."""
    status, *results = reply
    if status:
        raise KernelError(f"the attention kernel failed with {status.name}")
    return results[0] if results else None
