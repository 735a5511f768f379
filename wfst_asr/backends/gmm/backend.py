"""GMMs behind the protocol of an acoustic model."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

from numpy.typing import NDArray

from wfst_asr.acoustic import HmmTopology, Scores, Task
from wfst_asr.acoustic.protocol import Floats, States
from wfst_asr.backends.gmm.bandwidth import fits_band
from wfst_asr.backends.gmm.fmllr import adapt_to_speaker
from wfst_asr.backends.gmm.foreground import remoteness
from wfst_asr.backends.gmm.gmm_hmm import GmmHmm
from wfst_asr.backends.gmm.merging import merged
from wfst_asr.backends.gmm.mixtures import Mixtures
from wfst_asr.backends.gmm.online import OnlineGmm
from wfst_asr.backends.gmm.scale import Scales, measure_scales
from wfst_asr.backends.gmm.utterance import Band, GmmScores
from wfst_asr.errors import ModelError
from wfst_asr.frontend import FeatureConfig, FrontEnd, Utterance
from wfst_asr.jit.scores import Scorer

_ADAPTATION_FRAMES = 60_000  # More changes nothing.


@dataclass(frozen=True, eq=False)
class GmmModel:
    """Under a language model, VTLN comes before the search. Under a grammar most utterances need
    none, so it is left to a second pass.
    """

    wide: GmmHmm
    narrow: GmmHmm | None = None  # The same states, for audio with no high frequencies.
    canonical: Mixtures | None = None  # A speaker-adaptive model's Gaussians for adapted speech.
    warps: tuple[float, ...] = ()  # Stretches of the frequency axis that a voice may need.
    pause_bonus: float = 0.0  # Under a grammar, off a frame of silence far from the loudest voice.
    rough_size: int | None = None  # Rough scores have each codebook merged to so many Gaussians.
    guessed_mean: bool = False  # A prior mean that helps to tell words apart, but not to time them.

    def __post_init__(self) -> None:
        own, size = self.wide.mixtures, self.rough_size
        for warp in self.warps:
            replace(self.wide.features, warp=warp)  # Checks it.
        if not 0 <= self.pause_bonus <= 100:
            raise ModelError("the model's bonus for pauses is from 0 to 100")
        if size is not None and not (isinstance(size, int) and size > 0):
            raise ModelError("the size of the rough codebooks is a whole number above 0")
        if (other := self.canonical) and (
            other.num_states != own.num_states or other.dimension != own.dimension
        ):
            raise ModelError("the model's Gaussians for adapted speech do not fit its states")
        if self.narrow and _shared(self.narrow) != _shared(self.wide):
            raise ModelError("the model's narrow-band part has other states or another spectrum")

    @property
    def sample_rate(self) -> int:
        return self.wide.features.sample_rate

    @property
    def frame_shift(self) -> float:
        return self.wide.features.shift / self.sample_rate

    @property
    def topology(self) -> HmmTopology:
        return self.wide

    @property
    def front_end(self) -> FrontEnd:
        return self.wide.front_end

    @cached_property
    def scales(self) -> Scales:
        return measure_scales(self.wide)

    def scores(self, samples: Floats, task: Task) -> Scores:
        spectrogram = self.front_end.spectrogram(samples)
        if task == "alignment":
            gmm = self._aligning
            return GmmScores(self._band(gmm, None), gmm.front_end.utterance(spectrogram))
        gmm, bonus = self.suited_to(spectrogram.power), None
        if self.pause_bonus and task == "grammar":
            bonus = self.pause_bonus * remoteness(spectrogram.power)
        scores = GmmScores(
            self._band(gmm, self.rough_size),
            gmm.front_end.utterance(spectrogram),
            self.warps if task == "grammar" else (),
            bonus,
            # Costs grow with the dimension, so a narrow band needs a narrower beam.
            gmm.features.dimension / self.wide.features.dimension,
        )
        if self.warps and task == "dictation":
            # The filters of a narrow band would move out of it.
            return scores.warped_to_phones(self.warps, samples if gmm is self.wide else None)
        return scores

    def online(self) -> OnlineGmm:
        return OnlineGmm(self.front_end, lambda power: self._band(self.suited_to(power), None))

    def adapted(
        self, recordings: Iterable[Floats], search: Callable[[Floats | Scorer], States]
    ) -> Self:
        """Each band by fMLLR, on the recordings that it scores."""
        heard: dict[GmmHmm, list[Utterance]] = {}
        model, total = self, 0
        for samples in recordings:
            spectrogram = self.front_end.spectrogram(samples)
            gmm = self.suited_to(spectrogram.power)
            utterance = gmm.front_end.utterance(spectrogram)
            if len(utterance.frames):
                heard.setdefault(gmm, []).append(utterance)
            if (total := total + len(utterance.frames)) >= _ADAPTATION_FRAMES:
                break
        for gmm, utterances in heard.items():
            canonical = replace(gmm, mixtures=self.canonical or gmm.mixtures)
            if adapted := adapt_to_speaker(gmm, canonical, utterances, search):
                model = replace(model.replacing(gmm, adapted), canonical=None)
        return model

    def suited_to(self, power: Floats) -> GmmHmm:
        """The band for these frames of mel power."""
        narrow = self.narrow
        return narrow if narrow and fits_band(power, narrow.features) else self.wide

    def replacing(self, old: GmmHmm, new: GmmHmm) -> Self:
        """With `new` in place of what `suited_to` gave."""
        return replace(self, narrow=new) if old is self.narrow else replace(self, wide=new)

    def _band(self, gmm: GmmHmm, size: int | None) -> Band:
        if (gmm, size) not in self._bands:
            rough = replace(gmm, mixtures=merged(gmm.mixtures, size)) if size else gmm
            self._bands[gmm, size] = Band(gmm, rough, threading.local())
        return self._bands[gmm, size]

    @cached_property
    def _aligning(self) -> GmmHmm:
        wide = self.wide
        plain = replace(wide.features, prior_mean=None)
        return replace(wide, features=plain) if self.guessed_mean else wide

    @cached_property
    def _bands(self) -> dict[tuple[GmmHmm, int | None], Band]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_archive(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        wide, arrays = self.wide.to_archive()
        header: dict[str, Any] = {"acoustic": wide, "warps": self.warps}
        optional = ("pause_bonus", "rough_size", "guessed_mean")
        header |= {key: value for key in optional if (value := getattr(self, key))}
        if self.canonical:
            arrays |= self.canonical.to_arrays("canonical")
        if self.narrow:
            header["narrow"] = self.narrow.features.to_json()
            for name, array in self.narrow.mixtures.to_arrays("mixtures").items():
                if array is not arrays.get(name):
                    arrays[f"narrow/{name}"] = array
        return header, arrays

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        wide, narrow = GmmHmm.from_archive(header["acoustic"], arrays), None
        if "narrow" in header:
            own = {k.removeprefix("narrow/"): a for k, a in arrays.items() if "narrow/" in k}
            narrow = replace(
                wide,
                features=FeatureConfig.from_json(header["narrow"]),
                mixtures=Mixtures.from_arrays("mixtures", {**arrays, **own}),
            )
        return cls(
            wide,
            narrow,
            Mixtures.from_arrays("canonical", arrays) if "canonical.means" in arrays else None,
            tuple(header["warps"]),
            header.get("pause_bonus", 0.0),
            # Version 1 has it with the calibration.
            header.get("rough_size", header["calibration"].get("codebook_size")),
            bool(header.get("guessed_mean")),
        )


def _shared(gmm: GmmHmm) -> tuple[Any, ...]:
    """What the bands have in common, since one graph and one spectrogram serve both."""
    config = gmm.features
    spectrum = config.sample_rate, config.shift, config.window_length, config.num_filters
    return gmm.phones, gmm.mixtures.num_states, spectrum
