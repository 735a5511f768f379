"""`wfst-asr draw`: a picture of a graph, a lattice or a recording."""

import sys
from pathlib import Path
from typing import Any

import click

from wfst_asr.cli import grammar_options, options
from wfst_asr.errors import Error, UsageError

_STAGES = ("G", "L", "C", "H", "LG", "CLG", "HCLG")
_OF_AUDIO = ("lattice", "spectrogram")
_SUBJECTS = ("grammar", *_STAGES, *_OF_AUDIO)


@click.command()
@click.argument(
    "what", default="grammar", help=f"One of {', '.join(_SUBJECTS)}. [default: grammar]"
)
@click.argument("audio", type=Path, required=False, help="For a lattice or a spectrogram.")
@options.grammar_name
@options.lm_name
@options.saved_path
@click.option(
    "--output",
    "--out",
    "-o",
    type=Path,
    help="A .svg, .png, .pdf or .dot file, or a lattice's .fst; else DOT is printed.",
)
@click.option("--states", type=int, help="Draw only so many states, nearest the start.")
@click.option("--costs/--no-costs", default=True, help="Whether labels carry costs.")
@click.option(
    "--lattice-beam", type=float, help="Draw paths up to this cost; by default 20 sentences."
)
@grammar_options.details
@options.model_folder
@options.lexicon_path
@options.strict
@options.lm_weight
def draw(
    what: str,
    audio: Path | None,
    output: Path | None,
    states: int | None,
    costs: bool,
    lattice_beam: float | None,
    **shared: Any,
) -> None:
    """Draw a grammar, a stage of its graph, a lattice, or a spectrogram with words and phones."""
    grammar, lm, graph = shared["grammar"], shared["lm"], shared["graph"]
    subject = {name.lower(): name for name in _SUBJECTS}.get(what.lower())
    if subject is None:
        raise UsageError(f"cannot draw {what!r}; choose from {', '.join(_SUBJECTS)}")
    if (audio is not None) != (subject in _OF_AUDIO):
        raise UsageError(f"`draw {subject}` takes {'no' if audio else 'an'} audio file")
    if subject == "spectrogram" and output is None:
        raise UsageError("name the picture, as in: -o spectrogram.png")
    if subject in _STAGES and graph is not None:
        raise UsageError("a saved recognizer keeps no stages; give --grammar or --lm")
    if subject == "grammar" and (grammar is None or lm or graph):
        raise UsageError("`draw grammar` takes --grammar alone; for a language model, draw G")
    as_fst = subject == "lattice" and output is not None and output.suffix.lower() == ".fst"
    if as_fst and (states is not None or lattice_beam is not None or not costs):
        raise UsageError("an .fst file holds the whole lattice; leave out the options of pictures")

    from wfst_asr import Recognizer, plot
    from wfst_asr.plot.sound import read_clip

    def recognizer() -> Recognizer:
        # Nothing is rejected: a doubtful path is just what one wants to look at.
        return options.make_recognizer(shared, keep_stages=subject in _STAGES, min_confidence=0)

    machine: Any
    if audio is None:
        is_stage = subject in _STAGES
        machine = recognizer().stages[subject] if is_stage else grammar_options.load(shared)
    elif subject == "lattice":
        machine = recognizer().lattice(audio)
        if machine is None:
            raise Error("no sentence fits the recording, so it has no lattice", audio)
        if as_fst:
            machine.save(str(output))
            return
    else:
        clip = read_clip(audio)
        result = recognizer().recognize(clip, phones=True) if grammar or lm or graph else None
        plot.spectrogram(clip, result).save(str(output))
        return
    picture = plot.diagram(machine, states=states, costs=costs, beam=lattice_beam)
    if output is None:
        sys.stdout.buffer.write(picture.render("dot"))
        sys.stdout.buffer.flush()  # At exit, it is too late to handle a closed pipe.
    else:
        picture.save(output)
