import numpy as np
import pytest
from pytest import approx

from wfst_asr.hmm import ImpossibleSequenceError

SHAPES = [(1, 0), (2, 0), (5, 0), (2, 1), (2, 2)]
pytestmark = [
    pytest.mark.parametrize(("emitting", "silent"), SHAPES),
    pytest.mark.parametrize("ends", [False, True]),
    pytest.mark.parametrize("seed", range(3)),
]


def sequences(seed):
    return [np.random.default_rng(seed).integers(3, size=length) for length in (3, 0, 1, 2)]


def test_sums_and_paths(random_model, all_routes, seed, emitting, silent, ends):
    model = random_model(seed, emitting, silent, ends)
    totals = model.log_likelihoods(sequences(seed))
    for sequence, total in zip(sequences(seed), totals, strict=True):
        routes = all_routes(model, sequence)
        assert np.exp(total) == approx(routes.total(), rel=1e-5, abs=0)
        if not routes:
            for ask in (model.best_path, model.posteriors, lambda x: model.n_best(x, 2)):
                with pytest.raises(ImpossibleSequenceError):
                    ask(sequence)
            continue
        expected = np.zeros((len(sequence), model.num_states))
        for route, chance in routes.items():
            states = [state for state in route if state not in model.silent]
            expected[range(len(states)), states] += chance / routes.total()
        assert model.posteriors(sequence) == approx(expected, abs=1e-6)

        ranked = [chance for _, chance in routes.most_common(25)]
        best, paths = model.best_path(sequence), model.n_best(sequence, 25)
        assert len({tuple(path.route) for path in paths}) == len(ranked)
        for path, chance in zip([best, *paths], [ranked[0], *ranked], strict=True):
            assert np.exp(path.log_probability) == approx(chance, rel=2e-4)
            assert routes[tuple(path.route)] == approx(chance, rel=2e-4)
            assert path.states.tolist() == [s for s in path.route if s not in model.silent]


@pytest.mark.parametrize("method", ["baum-welch", "k-means"])
def test_one_update(random_model, all_routes, seed, emitting, silent, ends, method):
    model = random_model(seed, emitting, silent, ends)
    data = [sequence for sequence in sequences(seed) if all_routes(model, sequence)]
    size = model.num_states
    steps, emitted = np.zeros((size + 1, size + 1)), np.zeros((size, 3))
    for sequence in data:
        routes = all_routes(model, sequence)
        shares = {route: chance / routes.total() for route, chance in routes.items()}
        if method == "k-means":
            shares = {tuple(model.best_path(sequence).route): 1}
        for route, share in shares.items():
            np.add.at(steps, ([size, *route], [*route, size]), share)
            states = np.array([state for state in route if state not in model.silent], int)
            np.add.at(emitted, (states, sequence), share)
    old = np.column_stack([model.transitions, model.end if ends else np.zeros(size)])
    steps = (steps + 0.5) * (np.vstack([old, [*model.start, 0]]) > 0)
    steps /= steps.sum(axis=1, keepdims=True)
    emitted = np.delete(emitted, model.silent, axis=0) + 0.5

    fitted = model.fit(data, method=method, iterations=1, pseudocount=0.5).model
    assert fitted.start == approx(steps[-1, :-1], abs=1e-6)
    assert fitted.transitions == approx(steps[:-1, :-1], abs=1e-6)
    assert fitted.end == (approx(steps[:-1, -1], abs=1e-6) if ends else None)
    assert fitted.emissions.probabilities == approx(emitted / emitted.sum(1)[:, None], abs=1e-6)
