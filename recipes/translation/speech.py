"""Synthetic English speech from Piper, kept as files for the next run."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr
from pairs import digest

from wfst_asr.storage import atomic_write, make_folder

REPOSITORY, VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RATE = 16000


class NoVoiceError(Exception):
    """The voice can be neither imported nor downloaded."""


def recordings(texts: Sequence[str], folder: Path) -> list[Path]:
    """A file for each text. The voice is fetched only if one is missing."""
    paths = [folder / f"{digest(VOICE + text)}.wav" for text in texts]
    missing = {path: text for path, text in zip(paths, texts, strict=True) if not path.exists()}
    if missing:
        say = load_voice()
        make_folder(folder)
        for path, text in missing.items():
            with atomic_write(path) as file:
                soundfile.write(file, say(text), RATE, "PCM_16", format="WAV")
    return paths


def load_voice() -> Callable[[str], np.ndarray]:
    try:
        from huggingface_hub import hf_hub_download
        from piper import PiperVoice, SynthesisConfig

        settings = hf_hub_download(REPOSITORY, f"{VOICE}.json")
        voice = PiperVoice.load(hf_hub_download(REPOSITORY, VOICE), settings)
    except ImportError as error:
        raise NoVoiceError(f"{error}; pip install piper-tts huggingface_hub") from error
    except Exception as error:  # The hub, its HTTP client and ONNX Runtime share no narrower kind.
        raise NoVoiceError(f"cannot get {VOICE} from {REPOSITORY}: {error}") from error
    # Without its two sources of noise, the voice says a sentence the same way every time.
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)

    def say(text: str) -> np.ndarray:
        speech = np.concatenate([part.audio_float_array for part in voice.synthesize(text, steady)])
        samples = np.pad(0.5 * soxr.resample(speech, voice.config.sample_rate, RATE), RATE // 4)
        return samples + np.random.default_rng(0).normal(0, 2e-4, len(samples))  # A quiet room.

    return say
