import itertools
from collections import Counter

import numpy as np
import pytest

from wfst_asr.hmm import Discrete, Hmm


@pytest.fixture
def weather():
    return Hmm(
        {"rain": 0.6, "sun": 0.4},
        [[0.7, 0.3], [0.4, 0.6]],
        Discrete([[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]], ["walk", "shop", "clean"]),
        names=["rain", "sun"],
    )


@pytest.fixture
def random_model():
    def make(seed, emitting, silent=0, ends=False):
        """With zeros among its transitions, and its silent states anywhere among the others."""
        random, size = np.random.default_rng(seed), emitting + silent
        quiet = sorted(random.choice(size, silent, replace=False).tolist())
        rows = random.uniform(0.1, 1, (size + 1, size + 1)) * (random.random((size + 1,) * 2) < 0.7)
        rows[:, min(set(range(size)) - set(quiet))] += 0.1
        rows[0, -1] += 0.1
        for later, earlier in itertools.combinations_with_replacement(quiet[::-1], 2):
            rows[later, earlier] = 0
        rows[:, -1] *= ends
        rows[-1, -1] = 0
        rows /= rows.sum(axis=1, keepdims=True)
        emissions = Discrete(random.dirichlet(np.ones(3), emitting))
        end = rows[:-1, -1] if ends else None
        return Hmm(rows[-1, :-1], rows[:-1, :-1], emissions, end=end, silent=quiet)

    return make


@pytest.fixture
def all_routes():
    def enumerate_routes(model, sequence):
        """Each route that emits the sequence, with its probability."""
        rows = [state for state in range(model.num_states) if state not in model.silent]
        emits = dict(zip(rows, model.emissions.probabilities, strict=True))
        steps, end, routes = model.transitions, model.end, Counter()

        def extend(route, chance, done):
            if done == len(sequence):
                if end is None:
                    routes[route] = chance
                    return
                routes[route] = chance * end[route[-1]] if route else 0
            for state, step in enumerate(steps[route[-1]] if route else model.start):
                if step and state not in emits:
                    extend((*route, state), chance * step, done)
                elif step and done < len(sequence):
                    extend((*route, state), chance * step * emits[state][sequence[done]], done + 1)

        extend((), 1.0, 0)
        return +routes

    return enumerate_routes
