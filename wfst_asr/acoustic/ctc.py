"""CTC's topology, as HMMs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wfst_asr.acoustic.context import ContextTable, Position
from wfst_asr.acoustic.topology import Hmms, HmmTopology

BLANK, DELIMITER = "<blank>", "|"

# Columns of costs. A pause is a blank between words, where a delimiter does no harm either.
PAUSE_COLUMN, BLANK_COLUMN = 0, 1

# The second matrix is of a token with blanks after it. Its one slight cost breaks a tie, so that
# the blanks after a word go to the pause, and the word ends with its last token.
_TRANSITIONS = np.array([[[1, 0, 1], [0, 0, 0]], [[1, 0.999, 1], [0, 1, 1]]], np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class CtcTopology(HmmTopology):
    """A token lasts for one frame or more, and inside a word blanks may follow it.

    That equal tokens need a blank between them is the decoder's rule: as arcs, it would take the
    square of their number.
    """

    @classmethod
    def of(cls, tokens: Sequence[str]) -> Self:
        """Phone p > 0 is `tokens[p - 1]`, and reads column p + 1. One may be `DELIMITER`."""
        phones, count = (BLANK, *tokens), len(tokens) + 1
        states = np.full((2, count, 2), -1, np.int32)
        states[:, :, 0], states[1, :, 1] = np.arange(1, count + 1), BLANK_COLUMN
        states[0, 0, 0] = PAUSE_COLUMN
        fillers = (BLANK, DELIMITER) if DELIMITER in tokens else (BLANK,)
        alone = np.arange(count, dtype=np.int32)
        inner = np.where(np.isin(phones, fillers), alone, alone + count)
        table = np.tile(inner[:, None, None], (len(Position), 1, 1, 1))
        hmms = Hmms(states.reshape(-1, 2), np.arange(2, dtype=np.int32).repeat(count), _TRANSITIONS)
        return cls(phones, fillers, ContextTable(table, 0 * alone, alone), hmms)

    @property
    def blanks(self) -> int:
        return BLANK_COLUMN + 1

    @property
    def delimiter(self) -> str | None:
        return DELIMITER if DELIMITER in self.fillers else None
