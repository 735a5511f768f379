"""`wfst-asr train`: from a corpus to a model folder, and to its word error rate."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wfst_asr.errors import MissingDependencyError, UsageError

if TYPE_CHECKING:
    from wfst_asr.training import Training

_MAX_LISTED = 20


@click.command()
@click.option("--out", "-o", type=Path, required=True, help="The model folder to write or resume.")
@click.argument(
    "path", type=Path, required=False, metavar="[CORPUS]", help="A corpus folder or manifest."
)
@click.option("--corpus", type=Path, help="The same as CORPUS.")
@click.option("--lexicon", type=Path, help="[default: the corpus's own, or else English]")
@click.option("--language", "spoken", help="Such as de. [default: what the words show]")
@click.option(
    "--units", help="triphones (default), phones, graphemes, words, demisyllables or auto."
)
@click.option("--algorithm", help="viterbi (default) or baum-welch.")
@click.option("--covariance", help="diagonal (default) or full.")
@click.option("--states", type=int, help="At most so many tied states.")
@click.option("--gaussians", type=int, help="At most so many Gaussians.")
@click.option("--lda/--no-lda", default=None, help="The stage of LDA and MLLT.")
@click.option("--speaker-adaptive/--no-speaker-adaptive", default=None, help="The stage of fMLLR.")
@click.option(
    "--shape",
    multiple=True,
    help="The HMM of each 'phone', of 'silence' or of one unit. May be repeated.",
    metavar="NAME=STATES[,SKIPS[,BACK]]",
)
@click.option("--min-examples", type=int, help="Of an automatic unit or a demisyllable.")
@click.option("--iterations", type=int, help="Of each stage.")
@click.option("--mmi-iterations", type=int, help="[default: a few, for up to 1,000 words]")
@click.option("--beam", type=float, help="For alignment.")
@click.option("--seed", type=int, help="For splitting Gaussians, and for the network.")
@click.option("--network", is_flag=True, help="Train a network after the GMM, or fine-tune one.")
@click.option("--hours", type=float, help="Of augmented speech that the network is trained on.")
@click.option("--noise", type=Path, multiple=True, help="A folder of noises for the network.")
@click.option("--rooms", type=Path, multiple=True, help="A folder of impulse responses for it.")
@click.option("--adapt", help="Start from this model folder, or from en-us.", metavar="MODEL")
@click.option(
    "--prior-weight", type=float, help="With --adapt: the old Gaussians' weight, in frames."
)
@click.option("--test", type=Path, help="Score on this corpus. [default: the corpus's test part]")
@click.option("--lm", help="For scoring. [default: the corpus's]")
@click.option("--grammar", help="For scoring, in place of --lm.")
@click.option("--jobs", type=int, help="Processes. [default: one a core]")
@click.option("--scheduler", help="Work on this Dask cluster.", metavar="ADDRESS")
@click.option("--keep-stages", is_flag=True, help="Save each stage.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier run.")
@click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON.")
def train(
    out: Path,
    path: Path | None,
    corpus: Path | None,
    lexicon: Path | None,
    spoken: str | None,
    units: str | None,
    algorithm: str | None,
    covariance: str | None,
    states: int | None,
    gaussians: int | None,
    lda: bool | None,
    speaker_adaptive: bool | None,
    shape: tuple[str, ...],
    min_examples: int | None,
    iterations: int | None,
    mmi_iterations: int | None,
    beam: float | None,
    seed: int | None,
    network: bool,
    hours: float | None,
    noise: tuple[Path, ...],
    rooms: tuple[Path, ...],
    adapt: str | None,
    prior_weight: float | None,
    test: Path | None,
    lm: str | None,
    grammar: str | None,
    jobs: int | None,
    scheduler: str | None,
    keep_stages: bool,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Train an acoustic model, or adapt one. Run it again to resume after an interruption."""
    from wfst_asr import Grammar, LanguageModel, Recognizer, inputs, training
    from wfst_asr.recognition.model import MODEL
    from wfst_asr.training.progress import show_progress

    source = path or corpus
    if source is None or (path and corpus):
        raise UsageError("name one corpus: wfst-asr train CORPUS --out MODEL")
    shared = _given(algorithm=algorithm, iterations=iterations, beam=beam)
    own = _given(units=units, covariance=covariance, states=states, gaussians=gaussians, seed=seed)
    own |= _given(lda=lda, speaker_adaptive=speaker_adaptive, min_examples=min_examples)
    own |= _given(mmi_iterations=mmi_iterations, topology=_topology(shape) if shape else None)
    if adapt and (own.keys() - ({"seed"} if network else set()) or keep_stages):
        raise UsageError("--adapt keeps the model's units and sizes; leave those options out")
    if prior_weight is not None and (network or not adapt):
        raise UsageError("--prior-weight belongs with --adapt, and without --network")
    if not network and (hours is not None or noise or rooms):
        raise UsageError("--hours, --noise and --rooms belong with --network")
    if network and (keep_stages or (adapt and shared)):
        raise UsageError("those options are for the stages of a GMM; leave them out with --network")
    if lm and grammar:
        raise UsageError("give --lm or --grammar, not both")

    # Whatever scoring needs is read first, so that a mistake does not wait for the training.
    recordings = training.Corpus.load(source)
    held_out = training.Corpus.load(test, "all") if test else recordings.parts.get("test")
    if test and held_out and "test" in held_out.parts:
        held_out = held_out.test
    elif not test and held_out is not None:
        for why in held_out.left_out.values():
            print(f"left out of the test: {why}", file=sys.stderr)
    words = lm or (recordings.language_model if held_out else None)
    language = Grammar.load(grammar) if grammar else words and LanguageModel.load(words)
    if (test or lm or grammar) and not (held_out and language):
        raise UsageError("scoring needs a --test corpus, and --lm or --grammar")

    if adapt:
        inputs.note(Path(adapt) / MODEL)
    inputs.own(out)
    where = _given(jobs=jobs, scheduler=scheduler)
    with show_progress(f"reading {recordings.seconds / 60:.1f} minutes of audio") as progress:
        common = where | _given(
            lexicon=lexicon, language=spoken, progress=progress, overwrite=overwrite
        )
        done: Training
        if network:
            done = training.train_network(
                recordings,
                out,
                training.NetworkOptions(hours=hours, seed=seed or 0),
                model=adapt or training.TrainingOptions(**shared, **own),
                noises=noise,
                rooms=rooms,
                **common,
            )
        elif adapt:
            settings = training.MapOptions(**shared, **_given(prior_weight=prior_weight))
            done = training.adapt(recordings, out, settings, model=adapt, **common)
        else:
            options = training.TrainingOptions(**shared, **own)
            done = training.train(recordings, out, options, keep_stages=keep_stages, **common)
    _report(done, out, network)

    scores = {}
    if held_out and language:
        recognizer = Recognizer(language, model=done.model, min_confidence=0)
        for name in ("alone", "adapted")[: 1 + bool(getattr(done.model, "canonical", None))]:
            results = training.transcribe(recognizer, held_out, adapt=name == "adapted", **where)
            scores[name] = training.score(held_out, {k: r.text for k, r in results.items()})
    if as_json:
        summaries = {name: score.summary() for name, score in scores.items()}
        last = done.history[-1]._asdict()
        left_out = recordings.left_out | done.left_out
        print(json.dumps({"model": str(out), **last, "left_out": left_out, **summaries}))
    else:
        titles = {"alone": "each utterance alone", "adapted": "adapted to each speaker"}
        for name, score in scores.items():
            print(f"{titles[name]}\n{score}")


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _topology(shapes: tuple[str, ...]) -> Any:
    from wfst_asr.training import Shape, Topology

    named = {}
    for text in shapes:
        name, _, numbers = text.rpartition("=")
        counts = [number.strip() for number in numbers.split(",")]
        if not (name.strip() and len(counts) <= 3 and all(map(str.isdecimal, counts))):
            raise UsageError(f"a shape is written like phone=3 or silence=5,2,2; not {text!r}")
        named[name.strip()] = Shape(*map(int, counts))
    general = {name: named.pop(name) for name in ("phone", "silence") if name in named}
    return Topology(**general, units=named)


def _report(done: "Training", out: Path, network: bool) -> None:
    from wfst_asr.plot.training import plot_likelihood, plot_losses
    from wfst_asr.training.gmm.run_folder import PLOT, REPORT

    guessed = {word: " | ".join(variants) for word, variants in done.guessed.items()}
    for title, rows in (
        ("pronunciations guessed", guessed),
        ("recordings left out", done.left_out),
    ):
        if rows:
            print(f"{title}: {len(rows)}, all in {out / REPORT}", file=sys.stderr)
            for name, note in list(rows.items())[:_MAX_LISTED]:
                print(f"  {name}: {note}", file=sys.stderr)
    try:
        (plot_losses if network else plot_likelihood)(done.history, out / PLOT)
    except MissingDependencyError as error:
        print(f"no plot of the likelihood: {error}", file=sys.stderr)
    print(f"the model is in {out}", file=sys.stderr)
