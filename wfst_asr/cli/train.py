"""`wfst-asr train`: from a corpus to a model folder, and to its word error rate."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wfst_asr.errors import MissingDependencyError, UsageError

if TYPE_CHECKING:
    from wfst_asr.training import Training

_MAX_LISTED = 20


def train(
    out: Annotated[Path, typer.Option("--out", "-o", help="The model folder to write or resume.")],
    path: Annotated[
        Path | None, typer.Argument(help="A corpus folder or manifest.", metavar="CORPUS")
    ] = None,
    corpus: Annotated[Path | None, typer.Option(help="The same as CORPUS.")] = None,
    lexicon: Annotated[
        Path | None, typer.Option(help="[default: the corpus's own, or else English]")
    ] = None,
    units: Annotated[
        str | None,
        typer.Option(help="triphones (default), phones, graphemes, words, demisyllables or auto."),
    ] = None,
    algorithm: Annotated[str | None, typer.Option(help="viterbi (default) or baum-welch.")] = None,
    covariance: Annotated[str | None, typer.Option(help="diagonal (default) or full.")] = None,
    states: Annotated[int | None, typer.Option(help="At most so many tied states.")] = None,
    gaussians: Annotated[int | None, typer.Option(help="At most so many Gaussians.")] = None,
    lda: Annotated[bool | None, typer.Option(help="The stage of LDA and MLLT.")] = None,
    speaker_adaptive: Annotated[bool | None, typer.Option(help="The stage of fMLLR.")] = None,
    shape: Annotated[
        list[str] | None,
        typer.Option(
            help="The HMM of each 'phone', of 'silence' or of one unit. May be repeated.",
            metavar="NAME=STATES[,SKIPS[,BACK]]",
        ),
    ] = None,
    min_examples: Annotated[
        int | None, typer.Option(help="Of an automatic unit or a demisyllable.")
    ] = None,
    iterations: Annotated[int | None, typer.Option(help="Of each stage.")] = None,
    mmi_iterations: Annotated[
        int | None, typer.Option(help="[default: a few, for up to 1,000 words]")
    ] = None,
    beam: Annotated[float | None, typer.Option(help="For alignment.")] = None,
    seed: Annotated[int | None, typer.Option(help="For splitting Gaussians.")] = None,
    adapt: Annotated[
        str | None,
        typer.Option(help="Adapt this model folder, or en-us, by MAP.", metavar="MODEL"),
    ] = None,
    prior_weight: Annotated[
        float | None, typer.Option(help="With --adapt: the old Gaussians' weight, in frames.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Score on this corpus. [default: the corpus's test part]")
    ] = None,
    lm: Annotated[str | None, typer.Option(help="For scoring. [default: the corpus's]")] = None,
    grammar: Annotated[str | None, typer.Option(help="For scoring, in place of --lm.")] = None,
    jobs: Annotated[int | None, typer.Option(help="Processes. [default: one a core]")] = None,
    scheduler: Annotated[
        str | None, typer.Option(help="Work on this Dask cluster.", metavar="ADDRESS")
    ] = None,
    keep_stages: Annotated[bool, typer.Option("--keep-stages", help="Save each stage.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Train an acoustic model, or adapt one. Run it again to resume after an interruption."""
    from wfst_asr import Grammar, LanguageModel, Recognizer, training
    from wfst_asr.training.progress import show_progress

    source = path or corpus
    if source is None or (path and corpus):
        raise UsageError("name one corpus: wfst-asr train CORPUS --out MODEL")
    shared = _given(algorithm=algorithm, iterations=iterations, beam=beam)
    own = _given(units=units, covariance=covariance, states=states, gaussians=gaussians, seed=seed)
    own |= _given(lda=lda, speaker_adaptive=speaker_adaptive, min_examples=min_examples)
    own |= _given(mmi_iterations=mmi_iterations, topology=_topology(shape) if shape else None)
    if adapt and (own or keep_stages):
        raise UsageError("--adapt keeps the model's units and sizes; leave those options out")
    if prior_weight is not None and not adapt:
        raise UsageError("--prior-weight belongs with --adapt")
    if lm and grammar:
        raise UsageError("give --lm or --grammar, not both")

    # Whatever scoring needs is read first, so that a mistake does not wait for the training.
    recordings = training.Corpus.load(source)
    held_out = training.Corpus.load(test, "all") if test else recordings.parts.get("test")
    if test and held_out and "test" in held_out.parts:
        held_out = held_out.test
    words = lm or (recordings.language_model if held_out else None)
    language = Grammar.load(grammar) if grammar else words and LanguageModel.load(words)
    if (test or lm or grammar) and not (held_out and language):
        raise UsageError("scoring needs a --test corpus, and --lm or --grammar")

    where = _given(jobs=jobs, scheduler=scheduler)
    with show_progress(f"reading {recordings.seconds / 60:.1f} minutes of audio") as progress:
        common = where | _given(lexicon=lexicon, progress=progress, overwrite=overwrite)
        if adapt:
            settings = training.MapOptions(**shared, **_given(prior_weight=prior_weight))
            start = None if adapt == "en-us" and not Path(adapt).exists() else adapt
            done = training.adapt(recordings, out, settings, model=start, **common)
        else:
            options = training.TrainingOptions(**shared, **own)
            done = training.train(recordings, out, options, keep_stages=keep_stages, **common)
    _report(done, out)

    scores = {}
    if held_out and language:
        recognizer = Recognizer(language, model=done.model, min_confidence=0)
        for name in ("alone", "adapted")[: 1 + (done.model.canonical is not None)]:
            results = training.transcribe(recognizer, held_out, adapt=name == "adapted", **where)
            scores[name] = training.score(held_out, {k: r.text for k, r in results.items()})
    if as_json:
        summaries = {name: score.summary() for name, score in scores.items()}
        last = done.history[-1]._asdict()
        print(json.dumps({"model": str(out), **last, "left_out": done.left_out, **summaries}))
    else:
        titles = {"alone": "each utterance alone", "adapted": "adapted to each speaker"}
        for name, score in scores.items():
            print(f"{titles[name]}\n{score}")


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _topology(shapes: list[str]) -> Any:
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


def _report(done: "Training", out: Path) -> None:
    from wfst_asr.plot.training import plot_likelihood
    from wfst_asr.training.folder import PLOT, REPORT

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
        plot_likelihood(done.history, out / PLOT)
    except MissingDependencyError as error:
        print(f"no plot of the likelihood: {error}", file=sys.stderr)
    print(f"the model is in {out}", file=sys.stderr)
