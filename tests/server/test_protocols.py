"""One server, through each of its protocols. One file, so that only one is started."""

import asyncio
import base64
import io
import json
import socket as sockets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import soundfile
from websockets.exceptions import ConnectionClosed, InvalidStatus
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioChunkConverter, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.info import Describe, Info
from wyoming.wake import Detect, Detection, NotDetected

from wfst_asr import Recognizer

EXAMPLES = Path(__file__).parents[2] / "examples"
PIN, PIN_FILE = "four oh seven one", (EXAMPLES / "pin.wav").read_bytes()
HEADER = "#JSGF V1.0; grammar g;\n"


def refusal(server, message):
    """The error that a message earns, after which the connection is closed."""
    with server.connect() as socket:
        socket.send(json.dumps({"config": message}) if isinstance(message, dict) else message)
        reply = json.loads(socket.recv(60))
        with pytest.raises(ConnectionClosed) as closed:
            socket.recv(60)
    assert closed.value.rcvd.code == 1008
    return reply


class TestVosk:
    @pytest.mark.parametrize(("rate", "size"), [(8000, 320), (16000, 8001), (44100, 10**6)])
    def test_results_are_those_of_a_stream(self, server, speech, rate, size):
        audio, stream = speech("pin", rate), Recognizer("pin:4", min_confidence=0.1).stream(rate)
        (expected,) = stream.feed(audio) + stream.finish()
        (reply,) = server.call(audio, size, sample_rate=rate)
        assert (reply["text"], reply["status"], reply["slots"]) == (PIN, "accepted", expected.slots)
        assert reply["confidence"] == pytest.approx(expected.confidence, abs=0.01)
        found = [(word["word"], word["start"], word["end"]) for word in reply["result"]]
        assert found == [(word.word, word.start, word.end) for word in expected.words]

    def test_a_call_as_asterisk_makes_it(self, server, speech):
        """No Origin, no config, the subprotocol ws, 3,200 bytes of 8 kHz at a time."""
        with server.connect("?grammar=lights", subprotocols=["ws"], compression=None) as socket:
            assert socket.subprotocol == "ws"
            replies = server.talk(socket, speech("command") + speech("unrelated", pause=2))
        assert all(("partial" in reply) != ("text" in reply) for reply in replies)
        assert any(reply.get("partial") for reply in replies)
        first, *rest = [reply for reply in replies if "text" in reply]
        assert first["slots"] == {"state": "on", "room": "kitchen"}
        assert '""' not in json.dumps(first), "FreeSWITCH takes that for an empty result"
        assert {(reply["text"], reply["accepted"]) for reply in rest} == {("", False)}

    def test_eof_gives_the_last_result_and_closes(self, server):
        with server.connect() as socket:  # A whole WAV file and no config, as the Go client sends.
            replies = server.talk(socket, PIN_FILE, 1024)
            socket.send('{"eof" : 1}')
            replies += map(json.loads, socket)
        assert [reply["text"] for reply in replies if reply.get("text")] == [PIN]
        assert len(replies) == -(-len(PIN_FILE) // 1024) + 1

    def test_a_chunk_with_two_utterances_has_one_reply_with_both(self, server, speech):
        (reply,) = server.call(2 * speech("command"), 10**6, grammar="lights")
        assert reply["text"] == "turn on the kitchen lights turn on the kitchen lights"
        assert [each["slots"]["room"] for each in reply["utterances"]] == ["kitchen"] * 2

    def test_a_rejection_offers_vosk_s_clients_no_sentence(self, server, speech):
        (good,) = server.call(speech("pin"), max_alternatives=3, words=0, lang="en")
        assert good["alternatives"][0]["text"] == PIN and "result" not in good
        (bad,) = server.call(speech("pin"), max_alternatives=3, min_confidence=1)
        assert [each["text"] for each in bad["alternatives"]] == [""]
        assert bad["nbest"][0]["text"] == PIN
        (marked,) = server.call(speech("pin"), min_confidence=1, rejected_text="[unk]")
        assert marked["text"] == "[unk]"

    def test_a_phrase_list_takes_its_words_in_any_order(self, server, speech):
        phrases = ["Turn on the lights", "kitchen door", "[unk]"]
        (reply,) = server.call(speech("command"), phrase_list=phrases)
        assert reply["text"] == "turn on the kitchen lights"

    def test_grammar_and_options_change_during_a_call(self, server, speech):
        def turn(audio, **config):
            socket.send(json.dumps({"config": config}))
            return [reply for reply in server.talk(socket, audio) if "text" in reply]

        times, pin = np.arange(640) / 8000, speech("pin")
        tones = [(697, 1209)] * 4 + [(941, 1477)]
        keys = [np.pad(8000 * np.sin(2 * np.pi * np.outer(times, t)).sum(1), 960) for t in tones]
        with server.connect() as socket:
            assert turn(pin[:16000]) == []
            assert turn(pin[16000:], end_silence=0.5)[0]["value"] == "4071"
            assert turn(speech("command"), grammar="lights")[0]["slots"]["room"] == "kitchen"
            assert [reply["status"] for reply in turn(bytes(32000), no_input=1)] == ["no_input"]
            (entry,) = turn(
                np.concatenate([*keys, np.zeros(4000)]).astype("<i2").tobytes(),
                grammar=None,
                dtmf=True,
            )
            assert (entry["value"], entry["mode"]) == ("1111", "dtmf")
            assert turn(pin, wake="kitchen lights", no_input=None) == []
            (woken,) = turn(speech("command", pause=0.5) + pin)
            (last,) = turn(speech("pin", 16000), wake=None, sample_rate=16000)
        assert woken["value"] == last["value"] == "4071"
        assert entry["end"] < woken["start"] < woken["end"] <= last["result"][0]["start"]

    def test_reset_ends_an_utterance_and_barge_in_tells_of_speech(self, server, speech):
        with server.connect("?barge_in=true&colour=red") as socket:
            for _ in range(2):
                replies = server.talk(socket, speech("pin", pause=0))
                socket.send('{"reset" : 1}')
                replies.append(json.loads(socket.recv(60)))
                assert [reply["text"] for reply in replies if reply.get("text")] == [PIN]
                assert any(reply.get("speaking") for reply in replies)

    def test_a_grammar_is_compiled_once_for_many_callers(self, server, speech):
        compiled = 'wfst_asr_grammars_total{outcome="compiled"}'
        before, text = (
            server.metric(compiled),
            f"{HEADER}public <g> = yes that's right {{ok}} | no;",
        )
        with ThreadPoolExecutor(4) as pool:
            calls = list(
                pool.map(lambda _: server.call(speech("yes"), grammar_text=text), range(8))
            )
        assert {reply["text"] for (reply,) in calls} == {"yes that's right"}
        assert server.metric(compiled) == before + 1

    def test_a_client_s_grammar_reads_no_file(self, server):
        file = server.log.with_name("secret.gram")  # In the server's working folder.
        file.write_text("#JSGF V1.0; grammar secret; public <word> = swordfish;")
        srgs = '<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" root="a" '
        srgs += f'xml:lang="en"><rule id="a"><ruleref uri="{file}"/></rule></grammar>'
        for config in (
            {"grammar": str(file)},
            {"grammar": "secret.gram"},
            {"grammar_text": f"{HEADER}import <secret.*>; public <g> = <word>;"},
            {"grammar_text": srgs},
        ):
            assert "swordfish" not in refusal(server, config)["error"]

    @pytest.mark.parametrize(
        ("message", "named"),
        [
            ({"grammar_text": f"{HEADER}public <g> = (a;"}, "line 2"),
            ({"grammar": "lihgts"}, "pin:4, lights"),
            ({"grammar": "time", "phrase_list": ["a"]}, "only one"),
            ({"sample_rate": "fast"}, "sample_rate is a number"),
            ({"sample_rate": 5}, "rate"),
            ({"max_alternatives": 10**6}, "max_alternatives"),
            ({"encoding": "mp3"}, "ulaw"),
            ({"end_silence": 0}, "end_silence"),
            ("hello", "binary"),
            ('{"config": []}', "object"),
            (b"OggS\0" + bytes(100), "compressed"),
        ],
    )
    def test_bad_input_is_named(self, server, message, named):
        assert named in refusal(server, message)["error"]

    def test_stalled_clients_hold_nobody_up(self, server, speech):
        with (
            sockets.create_connection(("127.0.0.1", server.port)) as unfinished,
            server.connect(),
            server.connect() as vanishing,
        ):
            unfinished.sendall(b"POST /recognize HTTP/1.1\r\nHost: localhost\r\n")
            unfinished.sendall(b"Content-Length: 100\r\n\r\nRIFF")
            vanishing.send(speech("pin")[:20000])
            vanishing.socket.shutdown(sockets.SHUT_RDWR)
            assert server.call(speech("pin"))[0]["text"] == PIN
            assert server.metric('wfst_asr_connections{protocol="http"}') == 1


class TestHttp:
    def test_a_file_gives_the_result_of_recognize(self, server):
        expected = json.dumps(Recognizer("pin:4", min_confidence=0.1).recognize(PIN_FILE).to_json())
        assert server.request("/recognize", PIN_FILE) == (200, json.loads(expected))

    @pytest.mark.parametrize("name", [b"a.mp3", b"call.ALAW"])
    def test_a_form_may_name_the_grammar_and_hold_any_format(self, server, name):
        samples, rate = soundfile.read(EXAMPLES / "command.wav")
        if name == b"a.mp3":
            soundfile.write(file := io.BytesIO(), np.stack([samples] * 2, 1), rate, format="MP3")
        else:
            soundfile.write(
                file := io.BytesIO(), samples[:: rate // 8000], 8000, "ALAW", format="RAW"
            )
        part = b'--edge\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n%s\r\n'
        form = part % (b"grammar", b"", b"lights")
        form += part % (b"file", b'; filename="%s"' % name, file.getvalue()) + b"--edge--\r\n"
        _, reply = server.request(
            "/recognize", form, Content_Type="multipart/form-data; boundary=edge"
        )
        assert reply["slots"] == {"state": "on", "room": "kitchen"}

    def test_headerless_audio_is_split_at_its_pauses(self, server, speech):
        _, reply = server.request("/recognize?sample_rate=8000&split=true", 2 * speech("pin"))
        assert [each["value"] for each in reply["utterances"]] == ["4071", "4071"]

    def test_what_is_not_audio_is_refused(self, server):
        playlist = f"ffconcat version 1.0\nfile '{EXAMPLES / 'pin.wav'}'\n".encode()
        for body in (b"", b"words", PIN_FILE[:1000], playlist):
            status, reply = server.request("/recognize", body)
            assert (status, list(reply)) == (400, ["error"])

    def test_a_small_file_of_long_audio_is_refused(self, server):
        soundfile.write(file := io.BytesIO(), np.zeros(400_000), 1000, format="FLAC")
        status, reply = server.request("/recognize", file.getvalue())
        assert status == 413 and "split=true" in reply["error"]

    def test_health_and_metrics(self, server):
        assert server.request("/health") == (200, {"status": "ok"})
        accepted = 'wfst_asr_results_total{protocol="http",status="accepted"}'
        before = server.metric(accepted)
        server.request("/recognize", PIN_FILE)
        assert server.metric(accepted) == before + 1

    @pytest.mark.parametrize("origin", ["https://other.example", "null", "http://127.0.0.1:1"])
    def test_other_sites_are_kept_out(self, server, origin):
        assert server.request("/recognize", PIN_FILE, Origin=origin)[0] == 403
        with pytest.raises(InvalidStatus, match="403"), server.connect(origin=origin):
            pass
        with server.connect(origin=server.url):
            pass

    def test_a_name_that_was_pointed_here_is_refused(self, server):
        host = f"other.example:{server.port}"
        assert server.request("/", Host=host, Origin=f"http://{host}")[0] == 403
        assert server.request("/", Host=f"localhost:{server.port}")[0] == 200

    def test_the_download_is_a_saved_recognizer(self, server, tmp_path):
        text = f"{HEADER}public <g> = yes that's right {{ok}} | no;"
        (tmp_path / "saved").write_bytes(server.request("/download", {"grammar_text": text})[1])
        assert Recognizer.load(tmp_path / "saved").recognize(EXAMPLES / "yes.wav").accepted


class TestWyoming:
    """Through the package's own client, in the order of Home Assistant's integration."""

    @staticmethod
    def exchange(server, request, audio=None, **format):
        async def run():
            async with AsyncTcpClient("127.0.0.1", server.wyoming) as client:
                await client.write_event(request.event())
                if audio is not None:
                    await client.write_event(AudioStart(16000, 2, 1).event())
                    convert = AudioChunkConverter(**format).convert
                    for at in range(0, len(audio), 2048):
                        chunk = AudioChunk(16000, 2, 1, audio[at : at + 2048], at // 32)
                        await client.write_event(convert(chunk).event())
                    await client.write_event(AudioStop().event())
                return await asyncio.wait_for(client.read_event(), 60)

        return asyncio.run(run())

    def test_it_describes_itself(self, server):
        info = Info.from_event(self.exchange(server, Describe()))
        assert [(m.name, m.languages) for m in info.asr[0].models][1] == ("lights", ["en"])
        assert [model.phrase for model in info.wake[0].models] == ["kitchen lights"]

    @pytest.mark.parametrize("format", [{}, {"rate": 48000, "width": 3, "channels": 2}])
    def test_a_command_is_transcribed(self, server, speech, format):
        event = self.exchange(
            server, Transcribe("lights", "en"), speech("command", 16000), **format
        )
        assert Transcript.from_event(event).text == "turn on the kitchen lights"

    def test_a_rejected_command_gives_an_empty_transcript(self, server, speech):
        for audio in (speech("unrelated", 16000), b""):
            assert Transcript.from_event(self.exchange(server, Transcribe(), audio)).text == ""

    @pytest.mark.parametrize("names", [None, ["turn_on_the_kitchen"]])
    def test_a_wake_word_is_detected(self, server, speech, names):
        audio = speech("command", 16000)
        detection = Detection.from_event(self.exchange(server, Detect(names), audio))
        assert detection.name == (names or ["kitchen lights"])[0]
        assert 500 < detection.timestamp < len(audio) // 32
        event = self.exchange(server, Detect(names), speech("pin", 16000))
        assert NotDetected.is_type(event.type)

    def test_bad_input_is_named(self, server):
        assert "lights" in Error.from_event(self.exchange(server, Transcribe("other"))).text
        for line, named in {
            b'{"type": "audio-chunk", "payload_length": 1000000000}': b"--max-message",
            b'{"type": "audio-chunk", "data": {"rate": "x"}}': b"rate",
            b"[]": b"no Wyoming event",
        }.items():
            with sockets.create_connection(("127.0.0.1", server.wyoming)) as client:
                client.sendall(line + b"\n")
                assert named in client.makefile("rb").read()


@pytest.fixture(scope="class")
def guarded(serving):
    limits = "--max-connections 3 --max-upload 0.01 --max-message 0.05 --idle-timeout 1.6"
    limits += " --compile-seconds 0.4 --token sesame --allow-origin https://app.example"
    with serving("-g", "pin:4", *limits.split()) as server:
        yield server


class TestGuardedServer:
    """Its tests run in order, and the last one stops it."""

    TOKEN = "?token=sesame"

    def test_the_token_is_asked_for(self, guarded):
        basic = "Basic " + base64.b64encode(b"asterisk:sesame").decode()
        for headers in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": "Basic \xe9"}):
            assert guarded.request("/metrics", **headers)[0] == 401
            with (
                pytest.raises(InvalidStatus, match="401"),
                guarded.connect(additional_headers=headers),
            ):
                pass
        assert guarded.request("/metrics", Authorization="Bearer sesame")[0] == 200
        with guarded.connect(additional_headers={"Authorization": basic}):
            pass
        with guarded.connect(self.TOKEN, origin="https://app.example"):
            pass
        assert guarded.request("/health")[0] == guarded.request("/")[0] == 200

    def test_sizes_are_limited(self, guarded):
        status, reply = guarded.request(f"/recognize{self.TOKEN}", bytes(20_000_000))
        assert status == 413 and "--max-upload" in reply["error"]
        assert guarded.request(f"/recognize{self.TOKEN}", iter([bytes(20_000)]))[0] == 413
        with guarded.connect(self.TOKEN) as socket, pytest.raises(ConnectionClosed, match="1009"):
            socket.send(bytes(60_000))
            socket.recv(60)

    def test_silent_clients_fill_it_only_until_they_are_dropped(self, guarded):
        with ExitStack() as stack:
            silent = [stack.enter_context(guarded.connect(self.TOKEN)) for _ in range(3)]
            with pytest.raises(InvalidStatus, match="503") as refused, guarded.connect(self.TOKEN):
                pass
            assert b"--max-connections" in refused.value.response.body
            assert all("neither sent nor read" in socket.recv(60) for socket in silent)
        with guarded.connect(self.TOKEN):
            pass

    def test_a_grammar_that_takes_too_long_is_stopped(self, guarded):
        rules = "".join(f"<r{n}> = <r{n + 1}> a | <r{n + 1}> b c;" for n in range(16))
        text = f"{HEADER}public <g> = <r0>; {rules} <r16> = d;"
        status, reply = guarded.request(f"/check{self.TOKEN}", {"grammar_text": text})
        assert status == 413 and "--compile-seconds" in reply["error"]

    def test_sigterm_finishes_the_utterance_in_progress(self, guarded, speech):
        audio = speech("pin")
        with guarded.connect(self.TOKEN) as talking, guarded.connect(self.TOKEN) as idle:
            guarded.talk(talking, audio[:16000])
            guarded.process.terminate()
            while guarded.request("/health")[0] == 200:
                pass
            with pytest.raises(InvalidStatus, match="503"), guarded.connect(self.TOKEN):
                pass
            assert PIN in [reply.get("text") for reply in guarded.talk(talking, audio[16000:])]
            for socket in (talking, idle):
                with pytest.raises(ConnectionClosed, match="1001"):
                    socket.recv(60)
        assert guarded.process.wait(60) == 0
