"""Maximum mutual information between frames and their states, by stochastic gradient.

Each frame's state competes with a sample of all states, drawn as often as they occur. Means and
variances move; the weights, which CMU estimated from far more speech than we have, stay.
"""

from dataclasses import replace

import numpy as np

BATCH = 512
SLICE = 64  # Frames whose densities fit the cache together.
RIVALS = 12  # From each phone's states.
SCALE = 0.4  # Of log likelihoods, which overstate the odds.


class Discrimination:
    def __init__(self, mixtures, features, states):
        self.mixtures = mixtures
        self.streams, self.phones = mixtures.num_streams, mixtures.num_codebooks
        self.weights = mixtures.weights.reshape(mixtures.num_states, self.streams, -1)
        self.centre, self.spread = features[::10].mean(axis=0), features[::10].std(axis=0)
        self.features, self.states = features, states
        self.means = self.by_stream((mixtures.means - self.centre) / self.spread)
        deviations = self.by_stream(np.sqrt(mixtures.variances) / self.spread).clip(0.15)
        self.log_deviations, self.units = np.log(deviations), deviations
        counts = np.bincount(states, minlength=mixtures.num_states) + 1
        self.prior = counts / counts.sum()
        self.order = np.argsort(mixtures.state_codebooks, kind="stable")
        self.shares = np.bincount(mixtures.state_codebooks, self.prior)
        self.cumulative = np.cumsum(self.prior[self.order])

    def by_stream(self, rows):
        return np.ascontiguousarray(rows.reshape(len(rows), self.streams, -1).swapaxes(0, 1))

    def result(self):
        means, log_deviations = (np.hstack(part) for part in (self.means, self.log_deviations))
        return replace(
            self.mixtures,
            means=means * self.spread + self.centre,
            variances=(np.exp(log_deviations) * self.spread) ** 2,
        )

    def train(self, num_frames, rate, random):
        """Adam, slowing to a stop. Yields each batch's mean log posterior."""
        steps = num_frames // BATCH
        momentum, energy = np.zeros((2, 2, *self.means.shape), np.float32)
        order = np.resize(random.permutation(len(self.states)), (steps, BATCH))
        for step, frames in enumerate(order):
            gradient, log_posterior = self.gradient(frames, self.draw_rivals(random))
            momentum += 0.1 * (gradient - momentum)
            energy += max(0.005, 1 / (step + 1)) * (gradient * gradient - energy)
            change = momentum / (np.sqrt(energy) + 0.02) * (rate * (1 - step / steps))
            self.means += change[0] * self.units
            self.log_deviations += change[1] * 0.5
            yield log_posterior

    def draw_rivals(self, random):
        places = (np.arange(RIVALS) + random.random((self.phones, RIVALS))) / RIVALS
        places = np.cumsum(self.shares)[:, None] - self.shares[:, None] * (1 - places)
        return self.order[np.searchsorted(self.cumulative, places).clip(max=len(self.order) - 1)]

    def gradient(self, frames, rivals):
        """With respect to the means, in deviations, and to the deviations' logarithms."""
        means, precisions = self.means, np.exp(-2 * self.log_deviations)
        linear, size = means * precisions, means.shape[2]
        constants = -(linear * means / 2 + self.log_deviations) @ np.ones((size, 1), np.float32)
        # Densities are relative to one broad Gaussian, which keeps them in range.
        natural = np.concatenate([linear, (0.7 - precisions) / 2, constants], axis=2)
        x = self.by_stream(((self.features[frames] - self.centre) / self.spread).clip(-5, 5))
        powers = np.concatenate([x, x * x, np.ones_like(x[..., :1])], axis=2)
        weights = np.ascontiguousarray(self.weights[rivals].transpose(2, 0, 1, 3))
        moments, total = np.zeros_like(natural), 0.0
        for first in range(0, len(frames), SLICE):
            part, states = powers[:, first : first + SLICE], self.states[frames[first:][:SLICE]]
            densities = natural @ part.swapaxes(1, 2)
            densities = np.exp(densities, out=densities).reshape(*weights.shape[:2], -1, SLICE)
            shares, log_posterior = self.contrast(densities, states, rivals, weights)
            moments += shares.reshape(self.streams, -1, SLICE) @ part
            total += log_posterior
        sums, squares, counts = moments[..., :size], moments[..., size:-1], moments[..., -1:]
        offsets = sums - counts * means
        spreads = (squares - means * (sums + offsets)) * precisions - counts
        return np.stack([offsets * precisions * self.units, spreads]), total / len(frames)

    def contrast(self, densities, states, rivals, weights):
        """Each Gaussian's share of each frame in the right state, less its share in all."""
        own = (slice(None), self.mixtures.state_codebooks[states], slice(None), np.arange(SLICE))
        right = densities[own] * self.weights[states]
        right_sums, sums = right.sum(axis=2) + 1e-25, weights @ densities + 1e-25
        log_odds = SCALE * (np.log(sums).sum(axis=0) - np.log(right_sums).sum(axis=1))
        odds = np.exp(log_odds) * (rivals[:, :, None] != states)
        odds *= (self.shares / RIVALS)[:, None, None]
        total = odds.sum(axis=(0, 1)) + self.prior[states]
        posteriors = (odds / total).astype(np.float32)
        shares = weights.swapaxes(2, 3) @ (-posteriors / sums)
        shares *= densities
        shares[own] += right * (posteriors.sum(axis=(0, 1))[:, None] / right_sums)[:, :, None]
        return shares, np.log(self.prior[states] / total).sum()
