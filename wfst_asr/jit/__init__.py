"""What the numba kernels of every package share."""

from wfst_asr.jit.compiling import callback, inline, kernel

__all__ = ["callback", "inline", "kernel"]
