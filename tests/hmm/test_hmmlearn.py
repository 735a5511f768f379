import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM, CategoricalHMM, GaussianHMM
from pytest import approx
from threadpoolctl import threadpool_limits

from wfst_asr.hmm import Discrete, Gaussian, Hmm, Mixture

STATES = 5


def pair(kind):
    """The same model twice, and the names of its emissions' parameters in each."""
    random, options = np.random.default_rng(1), {"n_iter": 1, "init_params": ""}
    full, axes = kind.endswith("full"), (STATES, 2) if kind.startswith("mixture") else (STATES,)
    means, roots = random.normal(0, 2, (*axes, 3)), random.normal(0, 0.5, (*axes, 3, 3))
    variances = roots @ roots.swapaxes(-1, -2) + np.eye(3) if full else 0.5 + roots[..., 0] ** 2
    covariance_type = "full" if full else "diag"
    names = {"means": "means_", "variances": "covars_"}
    if kind == "discrete":
        emissions = Discrete(random.dirichlet(np.ones(7), STATES))
        peer, names = CategoricalHMM(STATES, **options), {"probabilities": "emissionprob_"}
    elif kind.startswith("gaussian"):
        emissions = Gaussian(means, variances)
        peer = GaussianHMM(STATES, covariance_type, covars_prior=0, **options)
    else:
        emissions = Mixture(random.dirichlet([9, 9], STATES), means, variances)
        peer = GMMHMM(STATES, 2, covariance_type=covariance_type, **options)
        names["weights"] = "weights_"
    rows = random.dirichlet(np.full(STATES, 3), STATES + 1)
    peer.startprob_, peer.transmat_ = rows[0].copy(), rows[1:].copy()
    for ours, theirs in names.items():
        setattr(peer, theirs, getattr(emissions, ours).copy())
    return Hmm(rows[0], rows[1:], emissions), peer, names


@pytest.mark.parametrize(
    "kind", ["discrete", "gaussian", "gaussian full", "mixture", "mixture full"]
)
def test_same_answers_and_same_update(kind):
    model, peer, names = pair(kind)
    lengths = [3000, 1, 17, 500]
    sequences = [model.sample(length, seed=length).observations for length in lengths]
    joined = np.concatenate(sequences).reshape(sum(lengths), -1)

    total, posteriors = peer.score_samples(joined, lengths)
    assert model.log_likelihoods(sequences).sum() == approx(total, rel=1e-6)
    assert abs(np.vstack([model.posteriors(one) for one in sequences]) - posteriors).max() < 1e-4
    (best, states), paths = peer.decode(joined, lengths), model.best_paths(sequences)
    assert sum(path.log_probability for path in paths) == approx(best, rel=1e-6)
    if kind == "discrete":  # Paths tie exactly, so ours is scored and not compared.
        path = paths[0].states
        emitted = peer.emissionprob_[path, sequences[0]]
        factors = [peer.startprob_[path[0]], *peer.transmat_[path[:-1], path[1:]], *emitted]
        assert np.log(factors).sum() == approx(peer.decode(joined[:3000])[0], abs=1e-5)
    else:
        assert np.concatenate([path.states for path in paths]).tolist() == states.tolist()

    fitted = model.fit(sequences, iterations=1).model
    with threadpool_limits(1):
        peer.fit(joined, lengths)
    assert fitted.start == approx(peer.startprob_, abs=1e-5)
    assert fitted.transitions == approx(peer.transmat_, abs=1e-5)
    for ours, theirs in names.items():
        expected = getattr(peer, theirs)
        if ours == "variances" and kind == "gaussian":
            expected = np.diagonal(expected, axis1=1, axis2=2)
        elif ours == "variances" and kind.startswith("mixture"):
            # Its mixtures measure the spread about the old means, and ours about the new.
            move = peer.means_ - model.emissions.means
            moved = move[..., None] * move[..., None, :] if kind.endswith("full") else move**2
            expected = expected - moved
        tolerance = 1e-5 if kind in ("discrete", "gaussian") else 1e-2
        assert getattr(fitted.emissions, ours) == approx(expected, abs=tolerance)
