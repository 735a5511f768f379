"""The costs that the graph adds to the acoustic model's."""

from dataclasses import asdict, dataclass
from numbers import Real

from wfst_asr.errors import UsageError


@dataclass(frozen=True)
class GraphCosts:
    """In the acoustic model's unscaled natural logarithms."""

    grammar_weight: float = 8.0  # Multiplies the costs of G and of pronunciations.
    word: float = 5.0
    silence: float = 2.0
    noise: float = 40.0
    hesitation: float = 60.0
    any_phone: float = 12.0  # Each phone of the speech that a grammar leaves open.

    def __post_init__(self) -> None:
        costs = asdict(self)
        if not (
            all(isinstance(cost, Real) and float(cost) > -1e4 for cost in costs.values())
            and 0 <= self.grammar_weight < 1e4
        ):
            raise UsageError(f"costs must be numbers, and the weight not negative: {self}")
        for name, cost in costs.items():  # They are saved as JSON, which numpy's scalars are not.
            object.__setattr__(self, name, float(cost))
