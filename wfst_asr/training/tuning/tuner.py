"""Recognizing a corpus under a few settings, and keeping the one that holds up."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import inf
from numbers import Real
from os import PathLike
from typing import Any, cast

import numpy as np

from wfst_asr.errors import Error, UsageError
from wfst_asr.grammar import Grammar, Match
from wfst_asr.graph import GraphCosts
from wfst_asr.recognition import Recognizer, Result
from wfst_asr.recognition.batch import in_threads
from wfst_asr.recognition.decoding.nbest import same_meaning
from wfst_asr.recognition.recognizer import recognize_with_each
from wfst_asr.storage import StrPath
from wfst_asr.training.corpus import Corpus, CorpusError, Recording
from wfst_asr.training.tuning import selection
from wfst_asr.training.tuning.meanings import Meanings
from wfst_asr.training.tuning.report import Outcomes, Trial, Tuning
from wfst_asr.training.tuning.selection import Choice, Trials
from wfst_asr.words import OPEN_SPEECH

log = logging.getLogger(__name__)

WRONG_COST = 3.0

_WORD_STEPS = (-12.0, 12.0, 30.0)  # In the usual costs.
_FACTORS = (0.5, 2.0)
_WIDER = 2


def tune(
    corpus: Corpus | Iterable[Recording] | StrPath,
    grammar: Grammar | StrPath,
    *,
    wrong_cost: float = WRONG_COST,
    threads: int | None = None,
    **options: Any,
) -> Tuning:
    """Fit the graph's costs and `min_confidence` to recordings in and outside a grammar.

    The defaults stay unless cross-validation shows a gain. Accepting a wrong sentence counts as
    `wrong_cost` rejected commands. `options` are those of `Recognizer`, and give the defaults.
    """
    if not (isinstance(wrong_cost, Real) and 0 < wrong_cost < inf):
        raise UsageError(f"the cost of a wrong result is a number above 0, not {wrong_cost!r}")
    if isinstance(grammar, (str, PathLike)):
        grammar = Grammar.load(grammar)
    if not isinstance(grammar, Grammar):
        raise UsageError(f"tuning needs a grammar, not {type(grammar).__name__}")
    if not isinstance(corpus, Corpus):
        corpus = Corpus.load(corpus) if isinstance(corpus, (str, PathLike)) else Corpus(corpus)
    first = Recognizer(grammar, **options)
    grammar = cast(Grammar, first.language)  # A small model may have left some words out.
    meaning = Meanings(grammar, first.model, first.model.lexicon.overlay(options.get("lexicon")))
    meanings = {recording.id: meaning(recording) for recording in corpus}
    _require_some_inside(corpus, meanings, grammar)

    costs, recognizers = zip(*_candidates(first, grammar, options), strict=True)
    log.info("recognizing %d recordings under %d settings", len(corpus), len(recognizers))
    # At this threshold a script that fails on a mishearing does not raise.
    rejecting = [recognizer.with_settings(min_confidence=1) for recognizer in recognizers]
    heard = in_threads(lambda each: recognize_with_each(rejecting, each.audio()), corpus, threads)
    table: list[list[Trial]] = []
    used, left_out = [], dict(corpus.left_out)
    for recording, results in zip(corpus, heard, strict=True):
        if isinstance(results, Error):
            log.warning("left out %s: %s", recording.id, results)
            left_out[recording.id] = str(results)
        else:
            used.append(recording)
            table.append([_trial(recording, meanings[recording.id], each) for each in results])
    _require_some_inside(used, meanings, grammar)

    trials = Trials(
        np.array([[-1 if t.heard is None else t.confidence for t in row] for row in table]).T,
        np.array([[trial.is_right for trial in row] for row in table]).T,
        np.array([row[0].is_inside for row in table]),
    )
    default = Choice(0, recognizers[0].settings.min_confidence)
    folds = selection.divide([recording.speaker for recording in used], trials.is_inside)
    held_out = selection.cross_validate(trials, folds, default.threshold, wrong_cost)
    before, after = _outcomes(table, [default] * len(table)), _outcomes(table, held_out)
    fitted = selection.choose(trials, default.threshold, wrong_cost)
    gains = before.losses(wrong_cost) - after.losses(wrong_cost)
    chosen = fitted if selection.holds(gains) else default
    return Tuning(
        recognizers[chosen.candidate].with_settings(min_confidence=chosen.threshold),
        costs[chosen.candidate],
        chosen != default,
        before,
        after,
        _outcomes(table, [chosen] * len(table)),
        left_out,
    )


def _require_some_inside(
    recordings: Sequence[Recording], meanings: dict[str, Match | None], grammar: Grammar
) -> None:
    if not any(meanings[recording.id] for recording in recordings):
        first = next((recording for recording in recordings if recording.words), None)
        why = f"; in {first.id!r}, {grammar.explain(first.text)}" if first else ""
        raise CorpusError(f"no usable recording has a transcript that the grammar takes{why}")


def _candidates(
    default: Recognizer, grammar: Grammar, options: dict[str, Any]
) -> Iterator[tuple[GraphCosts, Recognizer]]:
    """The defaults, and then each with one change. More would only find luck in so few trials."""
    model, acceptor = default.model, grammar.acceptor()
    options = {**options, "model": model}
    costs = options.pop("costs", None) or model.grammar_costs or model.costs
    if (weight := options.pop("lm_weight", None)) is not None:
        costs = replace(costs, grammar_weight=weight)
    yield costs, default

    changes = [{"word": costs.word + step * model.calibration.scale} for step in _WORD_STEPS]
    matters = {
        "noise": len(model.topology.fillers) > 1,
        "grammar_weight": acceptor.fst.arcs["cost"].any(),
        "any_phone": not set(OPEN_SPEECH).isdisjoint(acceptor.words),
    }
    for name in filter(matters.get, matters):
        changes += [{name: factor * getattr(costs, name)} for factor in _FACTORS]
    for change in changes:
        if (other := replace(costs, **change)) != costs:
            yield other, Recognizer(grammar, costs=other, **options)
    beam, max_active = default.settings.beam, default.settings.max_active
    yield costs, default.with_settings(beam=_WIDER * beam, max_active=_WIDER * max_active)


def _trial(recording: Recording, meaning: Match | None, result: Result) -> Trial:
    best = result.alternatives[0] if result.status in ("accepted", "rejected") else None
    is_right = bool(best and meaning and same_meaning(meaning, best))
    heard = best.text if best else None
    return Trial(recording.id, recording.text, heard, result.confidence, bool(meaning), is_right)


def _outcomes(table: list[list[Trial]], choices: list[Choice]) -> Outcomes:
    return Outcomes(
        tuple(
            row[candidate].under(threshold)
            for row, (candidate, threshold) in zip(table, choices, strict=True)
        )
    )
