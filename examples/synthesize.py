"""Make the samples in this folder. They are synthetic speech, from Piper's ljspeech voice.

pip install piper-tts huggingface_hub soundfile soxr
python examples/synthesize.py
"""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RATE = 16000
SENTENCES = {
    "pin": "Four, oh, seven, one.",
    "time": "Quarter to one in the afternoon.",
    "command": "Turn on the kitchen lights.",
    "unrelated": "The weather was rather cold last winter.",
    "yes": "Yes, that's right.",
    "shopping": "Add peanut butter to my shopping list.",
}


def main():
    hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
    voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", VOICE))
    # Without its two sources of noise, the voice says a sentence the same way every time.
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=1.1)
    for name, sentence in SENTENCES.items():
        speech = np.concatenate([c.audio_float_array for c in voice.synthesize(sentence, steady)])
        samples = np.pad(0.5 * soxr.resample(speech, voice.config.sample_rate, RATE), RATE // 4)
        samples += np.random.default_rng(0).normal(0, 2e-4, len(samples))  # A quiet room.
        soundfile.write(Path(__file__).with_name(f"{name}.wav"), samples, RATE, "PCM_16")


if __name__ == "__main__":
    main()
