"""Telling speech from silence by loudness, relative to the recording's own range."""

import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

T = dict(share=0.35, rng=45.0, quiet=0.15, margin=30, floorq=0.1, peakq=0.97, minrange=4.0)


class Activity(NamedTuple):
    speech: NDArray[np.bool_]  # Frames loud enough to be speech for certain.
    audible: NDArray[np.bool_]  # Frames near anything that rises above the background.


def find_speech(decibels: NDArray[np.float32]) -> Activity:
    n = len(decibels)
    s = np.sort(decibels)
    floor = s[int(T["floorq"] * n)]
    peak = s[max(n - 8, n // 2)]
    if peak - floor < T["minrange"]:
        return Activity(np.zeros(n, bool), np.zeros(n, bool))
    speech = decibels > max(floor + T["share"] * (peak - floor), peak - T["rng"])
    active = decibels > floor + T["quiet"] * (peak - floor)
    m = T["margin"]
    audible = np.convolve(active, np.ones(2 * m + 1))[m : m + n] > 0
    return Activity(speech, audible)
