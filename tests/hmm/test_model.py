import pickle

import numpy as np
import pytest
from pytest import approx
from scipy.sparse import csr_array

from wfst_asr.errors import FileError, UsageError
from wfst_asr.hmm import Discrete, Gaussian, Hmm, ImpossibleSequenceError, Mixture
from wfst_asr.plot import trellis

DAYS = ["walk", "shop", "clean"]
COIN = Discrete([[0.5, 0.5]])
TWO = Discrete([[0.9, 0.1], [0.2, 0.8]])
STICKY = [[0.9, 0.1], [0.2, 0.8]]


def test_the_textbook_example(weather):
    path = weather.best_path(DAYS)
    assert [weather.names[state] for state in path.states] == ["sun", "rain", "rain"]
    assert np.exp(path.log_probability) == approx(0.01344)
    assert np.exp(weather.log_likelihood(DAYS)) == approx(0.033612)
    assert len(weather.n_best(DAYS, 100)) == 8
    assert weather.best_paths([]) == [] and weather.log_likelihoods([]).shape == (0,)


def test_every_form_of_transitions_is_the_same_model(weather):
    named = {(weather.names[i], weather.names[j]): p for (i, j), p in weather.arcs.items()}
    for form in (weather.arcs, named, csr_array(weather.transitions)):
        model = Hmm(weather.start, form, weather.emissions, names=weather.names)
        assert model.log_likelihood(DAYS) == weather.log_likelihood(DAYS)


def test_every_form_of_a_sequence_is_the_same():
    model = Hmm([0.5, 0.5], STICKY, TWO)
    forms = [[0, 1, 1], (0.0, 1.0, 1.0), np.array([[0], [1], [1]]), np.array([0, 1, 1], bool)]
    assert len({model.log_likelihood(form) for form in forms}) == 1
    assert model.log_likelihoods(iter(forms[:2])) == approx(model.log_likelihood(forms[0]))
    real = Hmm([0.5, 0.5], STICKY, Gaussian([0, 1], [1, 2]))
    strided = np.array([0.0, 9, 1, 9, 1])[::2]
    assert len({real.log_likelihood(form) for form in [*forms, strided]}) == 1


def test_a_missing_observation_is_summed_out():
    for symbols, missing in (("ab", "?"), (None, -1)):
        model = Hmm([0.5, 0.5], STICKY, Discrete(TWO.probabilities, symbols, missing))
        a, b = symbols or (0, 1)
        either = np.logaddexp(*model.log_likelihoods([[a, a, b], [a, b, b]]))
        assert model.log_likelihood([a, missing, b]) == approx(either)


@pytest.mark.parametrize("silent", [False, True])
def test_a_million_steps(silent):
    # Every row is the same, so the steps are independent and the answers have closed forms.
    steps = [[0, 0, 1], [0, 0, 1], [0.3, 0.7, 0]] if silent else [[0.3, 0.7]] * 2
    model = Hmm(steps[-1], steps, TWO, silent=[2] * silent)
    sequence = model.sample(1_000_000, seed=0).observations
    joint = (TWO.probabilities.T * [0.3, 0.7])[sequence]
    assert model.log_likelihood(sequence) == approx(np.log(joint.sum(axis=1)).sum(), rel=1e-6)
    assert abs(model.posteriors(sequence)[:, 0] - joint[:, 0] / joint.sum(axis=1)).max() < 1e-6
    path = model.best_path(sequence)
    assert (path.states == joint.argmax(axis=1)).all()
    assert path.log_probability == approx(np.log(joint.max(axis=1)).sum(), rel=1e-6)


def test_many_sequences_score_as_each_does_alone(random_model):
    model = random_model(0, 70)
    sequences = [model.sample(length % 90, seed=length).observations for length in range(200)]
    assert model.log_likelihoods(sequences) == approx([*map(model.log_likelihood, sequences)])
    together = [path.states.tolist() for path in model.best_paths(sequences)]
    assert together == [model.best_path(one).states.tolist() for one in sequences]


def test_the_runners_up_of_a_long_sequence(weather):
    sequence = weather.sample(5000, seed=0).observations
    paths = weather.n_best(sequence, 5)
    assert len({path.route.tobytes() for path in paths}) == 5
    assert paths[0].log_probability == approx(weather.best_path(sequence).log_probability)


def test_an_impossible_sequence_is_named():
    model = Hmm([1, 0], [[0.5, 0.5], [0, 0.5]], Discrete(np.eye(2), "ab"), end=[0, 0.5])
    assert model.log_likelihoods(["aab", "aba", "aa"]).tolist()[1:] == [-np.inf] * 2
    with pytest.raises(ImpossibleSequenceError, match=r"sequence 50000 .* at step 3") as caught:
        model.fit(["ab"] * 50_000 + ["abbab"])
    assert (caught.value.sequence, caught.value.step) == (50_000, 3)
    with pytest.raises(ImpossibleSequenceError, match="no path ends"):
        model.best_path("aa")


@pytest.mark.parametrize("method", ["baum-welch", "k-means"])
@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1e9, 1), (0, 1e-9), (0, 1e9)])
def test_fitting_finds_narrow_gaussians_in_any_units(method, origin, unit):
    emissions = Gaussian(origin + unit * np.array([0, 200]), unit**2 * np.array([1, 4]))
    truth = Hmm([0.5, 0.5], STICKY, emissions)
    data = [truth.sample(100, seed=seed).observations for seed in range(40)]
    fit = Hmm.ergodic(Gaussian.guess(data, 2)).fit(data, method=method)
    found = fit.model.emissions
    order = found.means[:, 0].argsort()
    assert fit.converged
    assert (found.means[order, 0] - origin) / unit == approx([0, 200], abs=0.2)
    assert found.variances[order, 0] / unit**2 == approx([1, 4], rel=0.15)
    assert fit.model.transitions[order][:, order] == approx(np.array(STICKY), abs=0.04)


@pytest.mark.parametrize("method", ["baum-welch", "k-means"])
@pytest.mark.parametrize(("outlier", "steps"), [(99999, 300), (-2e9, 300), (1e7, 20000)])
def test_one_outlier_does_not_merge_the_other_states(method, outlier, steps):
    data = Hmm([0.5, 0.5], STICKY, Gaussian([0, 6], [1, 1])).sample(steps, seed=1).observations
    data[77] = outlier
    found = Hmm.ergodic(Gaussian.guess([data], 3)).fit([data], method=method).model.emissions
    order = np.abs(found.means[:, 0]).argsort()
    assert found.means[order, 0] == approx([0, 6, outlier], abs=0.3, rel=1e-5)
    assert found.variances[order[:2], 0] == approx([1, 1], rel=0.3)


def test_an_outlier_beyond_single_precision_is_named():
    with pytest.raises(UsageError, match="step 50 lies"):
        Gaussian.guess([[*range(50), 1e30]], 3)


@pytest.mark.parametrize("full", [False, True])
def test_mixtures_improve_even_with_a_constant_dimension(full):
    emissions = Mixture([[0.5, 0.5], [1, 0]], [[0, 4], [20, 0]], np.ones((2, 2)))
    truth = Hmm([0.5, 0.5], STICKY, emissions)
    sample = truth.sample(2000, seed=0).observations
    data = [np.column_stack([sample, np.full(len(sample), 7.1)])]
    fit = Hmm.ergodic(Mixture.guess(data, 2, 2, full=full)).fit(data, iterations=30)
    assert np.diff(fit.log_likelihoods).min() > -0.05
    unit_density = -0.5 * np.log(2 * np.pi * 1e-4) * len(sample)
    assert fit.log_likelihoods[-1] - unit_density == approx(truth.log_likelihood(sample), rel=0.01)
    assert truth.fit([sample], iterations=2).model.emissions.weights[1].tolist() == [1, 0]


def test_a_guess_learns_letters_and_fixed_parts_stay():
    data = ["abababab", "bababa"]
    first = Hmm.ergodic(Discrete.guess(data, 2))
    assert first.fit(data).log_likelihoods[-1] == approx(2 * np.log(0.5), abs=1e-3)
    fitted = first.fit(data, fixed=["start", "emissions"], iterations=3).model
    assert fitted.emissions is first.emissions and fitted.start.tolist() == [0.5, 0.5]
    assert fitted.transitions[0, 1] > 0.5


def test_counting_samples_gives_the_model_back(random_model):
    model, random = random_model(2, 3, 2, ends=True), np.random.default_rng(0)
    samples = [model.sample(seed=random) for _ in range(2000)]
    counted = model.fit_paths([s.observations for s in samples], [s.route for s in samples])
    for part in ("start", "transitions", "end"):
        assert getattr(counted, part) == approx(getattr(model, part), abs=0.05)
    assert counted.emissions.probabilities == approx(model.emissions.probabilities, abs=0.05)


def test_samples_have_their_covariance():
    covariance = np.array([[2, -1], [-1, 1]])
    points = Hmm([1], [[1]], Gaussian([[5, 0]], [covariance])).sample(20_000, seed=0).observations
    assert np.cov(points.T) == approx(covariance, abs=0.08)


def test_saving(tmp_path, weather, random_model):
    mixture = Mixture([[0.3, 0.7]], np.arange(4).reshape(1, 2, 2), [[np.eye(2) + 1] * 2])
    others = [Hmm([1], [[1]], emissions) for emissions in (mixture, Gaussian([3], [2]))]
    for model in (weather, random_model(0, 3, 2, ends=True), *others):
        model.save(tmp_path / "model")
        sequence = model.sample(20, seed=1).observations
        total = model.log_likelihood(sequence)
        for copy in (Hmm.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert copy.log_likelihood(sequence) == total
            assert (copy.names, copy.silent) == (model.names, model.silent)
    (tmp_path / "model").write_bytes((tmp_path / "model").read_bytes()[:-40])
    with pytest.raises(FileError, match="damaged"):
        Hmm.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda _: Hmm([0.5, 0.5], [[0.5, 0.4], [0, 1]], TWO), "state 0 sum to 0.9"),
        (lambda _: Hmm([1, 1], STICKY, TWO), "the start sum to 2"),
        (lambda _: Hmm([2, -1], STICKY, TWO), "negative"),
        (lambda _: Hmm([1], [[np.nan]], COIN), "NaN"),
        (lambda _: Hmm([1], STICKY, COIN), r"shape \(1, 1\)"),
        (lambda _: Hmm([1], [[1]], [[1.0]]), "emissions must be"),
        (lambda _: Hmm([1], {(0, "x"): 1}, COIN), "'x' is no state"),
        (lambda _: Hmm([1, 0], STICKY, COIN, silent=[1]), "silent state 1 can be reached again"),
        (lambda _: Discrete([[0.5, 0.6]]), "row 0 sum to 1.1"),
        (lambda _: Discrete([[0.5, 0.5]], "aa"), "2 different strings"),
        (lambda _: Gaussian([0, 1], [1, 0]), "above 0"),
        (lambda _: Gaussian([0, 1], 1), "variances have shape"),
        (lambda _: Gaussian([[0, 0]], [[[1, 2], [2, 1]]]), "positive definite"),
        (lambda _: Hmm.ergodic(COIN).log_likelihoods([[0], [1, 2]]), "sequence 1: .* step 1 has 2"),
        (lambda _: Hmm.ergodic(COIN).best_path([0.5]), "whole number"),
        (lambda _: Hmm.ergodic(COIN).best_path("01"), "whole number"),
        (lambda _: Hmm.ergodic(COIN).fit([0, 1, 1]), r"\[sequence\]"),
        (lambda _: Hmm.ergodic(COIN).fit(np.zeros((9, 1), int)), r"\[sequence\]"),
        (lambda _: Hmm.ergodic(Gaussian([0], [1])).best_path([0, np.nan]), "step 1 is NaN"),
        (lambda _: Hmm.ergodic(Gaussian([0], [1])).best_path([[0, 1]]), r"\(steps, 1\)"),
        (lambda _: Hmm.ergodic(Gaussian([0], [1])).best_path([1e300]), "million deviations"),
        (lambda _: Hmm([1, 0], np.eye(2), TWO).fit_paths([[0, 0]], [[0, 1]]), "forbids"),
        (lambda model: model.fit_paths([DAYS], [["sun"]]), "3 steps, and its route emits 1"),
        (lambda model: model.best_path(["walk", "swim"]), "'swim' is not among"),
        (lambda model: model.fit([DAYS], method="em"), "method is"),
        (lambda model: model.fit([DAYS], fixed=["means"]), "can be fixed"),
        (lambda model: model.fit([[]]), "no observations"),
        (lambda model: model.n_best(DAYS, 0), "count"),
        (lambda model: model.sample(), "length"),
    ],
)
def test_bad_input(weather, fault, message):
    with pytest.raises(UsageError, match=message):
        fault(weather)


def test_the_trellis_shows_the_best_path_and_names_as_text(weather):
    model = Hmm(weather.start, weather.arcs, weather.emissions, names=[r"$\bad$", "sun"])
    for sequence in (DAYS, DAYS * 30):
        picture = trellis(model, sequence)
        drawn = picture.figure.axes[0].lines[0].get_ydata()
        assert drawn.tolist() == model.best_path(sequence).states.tolist()
    assert picture.render("png").startswith(b"\x89PNG")
