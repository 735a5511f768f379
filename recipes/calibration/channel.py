"""Synthetic rooms, microphones and noises, so that read speech is as hard as real commands."""

import numpy as np
import soxr

RATE = 16000


class Channel:
    def __init__(self, random):
        self.random = random

    def apply(self, samples, level):
        """A random choice of distortions. `level` is the peak of the speech."""
        random = self.random
        if random.random() < 0.5:  # Another voice, and mostly a slower one.
            samples = soxr.resample(samples, RATE, RATE * random.uniform(0.9, 1.18), "LQ")
        if random.random() < 0.45:
            samples = self.reverberate(samples)
        if random.random() < 0.6:
            noise = self.coloured_noise(len(samples))
            if random.random() < 0.4:
                noise *= np.exp(self.curve(len(noise), len(noise) // 2000 + 2, 0.6))
            samples = samples + noise * level * 10 ** (-random.uniform(16, 45) / 20)
        if random.random() < 0.6:
            cutoff = random.choice([1, 1, 1, 0.7, 0.5])
            samples = self.filter(
                samples, lambda f: np.exp(self.curve(len(f), 9, 0.7)) * ((f <= cutoff) + 0.003)
            )
        if random.random() < 0.1:
            limit = np.abs(samples).max() * random.uniform(0.2, 0.7)
            samples = samples.clip(-limit, limit)
        return samples

    def curve(self, length, knots, spread):
        heights = self.random.normal(0, spread, knots)
        return np.interp(np.linspace(0, knots - 1, length), np.arange(knots), heights)

    @staticmethod
    def filter(samples, response):
        """`response` maps frequencies, as shares of the highest, to gains."""
        size = 1 << (len(samples) + RATE // 2).bit_length()
        gains = response(np.linspace(0, 1, size // 2 + 1))
        return np.fft.irfft(np.fft.rfft(samples, size) * gains)[: len(samples)]

    def coloured_noise(self, length):
        slope = self.random.uniform(0, 1.2)
        noise = self.filter(self.random.standard_normal(length), lambda f: (f + 0.02) ** -slope)
        return noise / noise.std()

    def decaying_noise(self, shortest, longest):
        time = np.arange(int(0.4 * RATE)) / RATE
        return self.coloured_noise(len(time)) * np.exp(
            -time / self.random.uniform(shortest, longest)
        )

    def knock(self, level):
        return self.decaying_noise(0.005, 0.12) * level * self.random.uniform(0.05, 0.5)

    def reverberate(self, samples):
        echo = self.decaying_noise(0.02, 0.09)
        echo *= self.random.uniform(0.2, 1.0) / np.linalg.norm(echo)
        echo[0] = 1
        return self.filter(samples, lambda f: np.fft.rfft(echo, 2 * len(f) - 2))
