"""The file of a saved recognizer."""

from dataclasses import asdict, astuple
from typing import Any

from numpy.typing import NDArray

from wfst_asr.acoustic import AcousticModel
from wfst_asr.errors import GraphError
from wfst_asr.grammar import Grammar
from wfst_asr.graph import DecodingGraph, GraphCosts
from wfst_asr.lexicon import Pronunciation
from wfst_asr.recognition.confidence.word_loop import WordLoop
from wfst_asr.recognition.free_words import with_free_words
from wfst_asr.recognition.language import Language
from wfst_asr.recognition.model import Model
from wfst_asr.recognition.settings import Settings
from wfst_asr.storage import StrPath, open_archive, save_archive

KIND, VERSION = "recognizer", 3

Arrays = dict[str, NDArray[Any]]


def save(path: StrPath, model: Model, language: Language, settings: Settings) -> None:
    fields: dict[str, Any] = {
        "settings": asdict(settings),
        "guessed": language.guessed,
        "left_out": language.left_out,
        "weight": language.weight,
        "on_the_fly": language.on_the_fly,
    }
    parts: dict[str, Any] = {"model": model, "graph": language.graph}
    parts["loop"] = language.word_loop and language.word_loop.graph
    if isinstance(language.source, Grammar):
        fields["grammar"] = language.source.to_json()
    else:
        parts |= {"lm": language.source, "rescorer": language.rescorer}
    if free := language.free_words:
        words = {word: list(map(astuple, ways)) for word, ways in free.lexicon.own().items()}
        fields["free_words"] = {"costs": asdict(free.costs), "lexicon": words}
        parts |= {"open": free.graph, "dictation": None if free.is_general else free.lm}
    arrays: Arrays = {}
    for name, part in parts.items():
        if part is not None:
            fields[name], own = part.to_archive()
            arrays |= {f"{name}/{key}": array for key, array in own.items()}
    save_archive(path, KIND, VERSION, fields, arrays)


def load(path: StrPath, acoustic: AcousticModel | None = None) -> tuple[Model, Language, Settings]:
    with open_archive(path, KIND, VERSION) as (fields, arrays):

        def part(name: str) -> tuple[Any, Arrays]:
            own = {k.partition("/")[2]: a for k, a in arrays.items() if k.startswith(f"{name}/")}
            return fields[name], own

        def graph(name: str) -> DecodingGraph:
            found = DecodingGraph.from_archive(*part(name))
            phones, topology = found.hmm_states["phone"], model.topology
            if not (
                found.nodes.nodes["state"].max() < topology.num_states
                and 0 <= phones.min() <= phones.max() < len(topology.phones)
            ):
                raise GraphError("the graph does not fit the model")
            return found

        def lm(name: str) -> Any:
            from wfst_asr.lm import LanguageModel

            return LanguageModel.from_archive(*part(name))

        model = Model.from_archive(*part("model"), acoustic)
        language = Language(
            Grammar.from_json(fields["grammar"]) if "grammar" in fields else lm("lm"),
            graph("graph"),
            {word: tuple(guesses) for word, guesses in fields["guessed"].items()},
            tuple(fields["left_out"]),
            WordLoop(graph("loop"), model.topology) if "loop" in fields else None,
            float(fields["weight"]),
            bool(fields["on_the_fly"]),
            lm("rescorer") if "rescorer" in fields else None,
        )
        if free := fields.get("free_words"):
            words = {
                word: [Pronunciation(tuple(phones), cost) for phones, cost in ways]
                for word, ways in free["lexicon"].items()
            }
            language = with_free_words(
                language,
                model,
                model.lexicon.overlay(words),
                GraphCosts(**free["costs"]),
                lm("dictation") if "dictation" in fields else None,
                graph("open"),
            )
        return model, language, Settings(**fields["settings"])
