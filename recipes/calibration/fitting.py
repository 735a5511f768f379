"""Fitting the network that turns evidence into confidence."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from wfst_asr.recognition.confidence.calibration import Calibration
from wfst_asr.recognition.confidence.evidence import COLUMNS

MEMBERS, UNITS, STEPS, DECAY = 3, 16, 500, 2e-4
MISCOUNT_WEIGHT = 6  # Few trials are wrong by one short word in a string; many PINs are.


class Example(NamedTuple):
    evidence: np.ndarray
    is_right: bool
    right_words: np.ndarray
    is_unrelated: bool = False  # Several words were said, and few if any were heard.
    weight: float = 1.0


def fit(examples, threshold, blind, columns):
    """A sentence is right if all of its rows are harmless, so it teaches their product."""
    rows = np.vstack([example.evidence for example in examples])[:, :columns]
    limits = np.quantile(rows, [0.0005, 0.9995], axis=0)
    rows = rows.clip(*limits)
    mean, spread = rows.mean(axis=0), rows.std(axis=0)
    scale = np.array([name not in blind for name in COLUMNS[:columns]])
    scale = scale * (spread > 0) / (spread + 1e-6)
    inputs = torch.tensor((rows - mean) * scale, dtype=torch.float32)
    owners = torch.tensor([n for n, example in enumerate(examples) for _ in example.evidence])
    is_word = torch.tensor(rows[:, COLUMNS.index("is_pause")] == 0)
    right_words = torch.tensor(np.concatenate([e.right_words for e in examples])).float()
    is_right = torch.tensor([example.is_right for example in examples])
    under_grammar = torch.tensor(
        [not e.evidence[0, COLUMNS.index("is_dictation")] for e in examples]
    )

    counts = [COLUMNS.index(name) for name in ("more_words", "fewer_words")]
    miscounted = torch.tensor(
        [bool(e.evidence[0, counts].any()) and len(e.right_words) > 1 for e in examples]
    )
    weights = torch.where(miscounted & ~is_right, MISCOUNT_WEIGHT, 1)
    weights = (weights * torch.tensor([example.weight for example in examples]))[under_grammar]

    def loss(odds):
        total = torch.zeros(len(examples)).index_add(0, owners, logsigmoid(odds[:, 0])) - 1e-6
        sentences = -torch.where(is_right, total, torch.log(-torch.expm1(total)))[under_grammar]
        return (weights * sentences).mean() + binary_cross_entropy_with_logits(
            odds[is_word, 1], right_words
        )

    members = [_fit_member(inputs, loss, seed) for seed in range(MEMBERS)]
    first, first_bias, second, second_bias = zip(*members, strict=True)
    hidden = scale[:, None] * np.vstack(first).T
    hidden = np.vstack([hidden, np.concatenate(first_bias) - mean @ hidden])
    # Side by side in one layer, which averages the members' log odds.
    output = np.vstack([np.hstack(second).T, np.sum(second_bias, axis=0)]) / MEMBERS
    return Calibration(*(part.astype(np.float32) for part in (limits, hidden, output)), threshold)


def _fit_member(inputs, loss, seed):
    torch.manual_seed(seed)
    first, second = torch.nn.Linear(inputs.shape[1], UNITS), torch.nn.Linear(UNITS, 2)
    second.bias.data.fill_(2)
    weights = [*first.parameters(), *second.parameters()]
    optimizer = torch.optim.Adam(weights, 0.03)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.02, STEPS)
    for _ in range(STEPS):
        optimizer.zero_grad()
        size = first.weight.square().sum() + second.weight.square().sum()
        (loss(second(first(inputs).relu())) + DECAY * size).backward()
        optimizer.step()
        schedule.step()
    return [weight.detach().numpy() for weight in weights]
