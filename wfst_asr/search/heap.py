"""A binary min-heap of 64-bit entries in an array that the caller sizes."""

import numpy as np
from numpy.typing import NDArray

from wfst_asr.jit import inline


@inline
def push(heap: NDArray[np.int64], size: int, entry: int) -> None:
    """Add to a heap that now holds `size` entries."""
    place = size
    while place and heap[(place - 1) >> 1] > entry:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = entry


@inline
def pop(heap: NDArray[np.int64], size: int) -> int:
    """Take the least from a heap that will then hold `size` entries."""
    least, last, place = heap[0], heap[size], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= last:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = last
    return least
