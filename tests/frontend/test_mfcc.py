import shutil

import numpy as np
import pocketsphinx
import pytest
import soundfile

from wfst_asr.backends.gmm.sphinx.settings import read_settings
from wfst_asr.frontend import Audio, FeatureConfig, FrontEnd
from wfst_asr.frontend.mfcc import Dynamics
from wfst_asr.storage import english_data


def sphinx_cepstra(model, samples, folder):
    (folder / "words").write_text("ah AA\n")
    decoder = pocketsphinx.Decoder(
        hmm=str(model), dict=str(folder / "words"), lm=None, mfclogdir=str(folder), loglevel="FATAL"
    )
    decoder.add_jsgf_string("ah", "#JSGF V1.0; grammar ah; public <ah> = ah;")
    decoder.activate_search("ah")
    decoder.start_utt()
    decoder.process_raw(samples.tobytes(), no_search=True, full_utt=True)
    decoder.end_utt()
    (path,) = folder.glob("*.mfc")
    return np.fromfile(path, ">f4", offset=4).reshape(-1, 13)


@pytest.mark.parametrize(
    "settings",
    [
        "en-us",
        "an4",
        "-transform htk -lifter 21 -nfilt 26 -alpha 0.9",
        "-transform dct -round_filters no -remove_dc yes -wlen 0.025 -upperf 4000 -nfilt 20",
        "-unit_area no -frate 80 -nfft 1024",
        "-doublebw yes -lowerf 300 -upperf 6000",
    ],
)
def test_cepstra_are_pocketsphinxs(settings, data, tmp_path):
    model = english_data() / "en-us" if settings == "en-us" else data / "sphinx-an4"
    if settings.startswith("-"):
        model = shutil.copytree(model, tmp_path / "model", copy_function=shutil.copyfile)
        (model / "feat.params").write_text(settings + "\n")
    speech, _ = soundfile.read(min(data.glob("librispeech/**/*.flac")), dtype="int16")
    # Noise lifts the pauses above our floor for digital silence, which PocketSphinx has not.
    noise = np.random.default_rng(0).normal(0, 200, 48000)
    samples = (speech[:48000] + noise).astype(np.int16)
    front_end = FrontEnd(read_settings(model))
    ours = front_end.analyze(Audio(samples.astype(np.float32), 16000)).cepstra
    theirs = sphinx_cepstra(model, samples, tmp_path)
    assert len(theirs) - len(ours) in (0, 1)  # It pads a last, partial frame.
    errors = (ours - theirs[: len(ours)]) / theirs.std(axis=0)
    assert abs(errors[1:]).max() < 0.05
    assert abs(errors).mean() < 0.005


def test_differences_in_time_are_sphinxs():
    cepstra = np.random.default_rng(0).normal(size=(20, 13)).astype(np.float32)

    def at(step):
        return cepstra[(np.arange(20) + step).clip(0, 19)]

    expected = np.hstack([at(0), at(2) - at(-2), (at(3) - at(-1)) - (at(1) - at(-3))])
    frames = np.array([0, 1, 7, 8, 19])
    np.testing.assert_allclose(
        Dynamics(FeatureConfig())(cepstra, frames), expected[frames], atol=1e-6
    )


def test_a_projection_follows_the_filters_and_the_choice_of_columns():
    random = np.random.default_rng(0)
    cepstra, frames = random.normal(size=(20, 13)).astype(np.float32), np.array([0, 1, 8, 19])
    columns, matrix = (38, 2, 14, 20), random.normal(size=(3, 4))
    projected = FeatureConfig(columns=columns, projection=tuple(map(tuple, matrix)))
    expected = Dynamics(FeatureConfig())(cepstra, frames)[:, columns] @ matrix.T
    np.testing.assert_allclose(Dynamics(projected)(cepstra, frames), expected, atol=1e-5)


def test_the_mean_is_taken_over_speech(pin):
    front_end = FrontEnd(FeatureConfig())
    room = np.random.default_rng(0).normal(0, 6.5, 160000)

    def features(samples):
        utterance = front_end.analyze(Audio(samples.astype(np.float32), 16000))
        return front_end.features(utterance)[utterance.speech[utterance.frames]]

    alone, with_pause = features(pin), features(np.append(pin, room))
    assert abs(alone[:, :13].mean(axis=0)).max() < 1e-3
    np.testing.assert_allclose(with_pause[:50], alone[:50], atol=0.1)
