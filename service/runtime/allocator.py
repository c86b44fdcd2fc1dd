"""Keeps a long-running process from holding on to the memory of every large image it has seen."""

import ctypes
import platform

from lookalike.service.settings import MIB

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
"""From glibc's malloc.h."""


def return_large_blocks() -> None:
    """Left alone, glibc learns to keep freed blocks of up to 32 MiB, and in a separate heap for each thread."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in ((M_MMAP_THRESHOLD, 4 * MIB), (M_TRIM_THRESHOLD, 32 * MIB), (M_ARENA_MAX, 2)):
            ctypes.CDLL(None).mallopt(parameter, value)
