"""Compressed audio and the sound of video files, through PyAV's FFmpeg."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from typing import IO, Any

import av
import numpy as np
from numpy.typing import NDArray

from wfst_asr.errors import AudioError
from wfst_asr.frontend.containers import truncated

Frames = NDArray[np.float32]

# Playlists and scripts are formats too, and would open whatever files and addresses they name.
_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,asf,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,shn,wav,wv",
    "protocol_whitelist": "none",
}
_TIMED = ("mov", "matroska")  # A jump in their timestamps is a silence.
_SEEKABLE = (*_TIMED, "mp3", "ogg")
_GAPS = (0.1, 600.0)  # Seconds. Less is jitter, and more is a clock that was set.
_SLACK = 0.25  # Seconds by which a header may overstate the length.
_PREROLL = 1.0  # Seconds in which a decoder settles after a seek.
_BLOCK_FRAMES = 1 << 15


class _Source:
    """A file without its name, so that its content alone tells the format."""

    def __init__(self, file: IO[bytes], has_end: bool = True) -> None:
        self._file, self._has_end = file, has_end
        self.read, self.tell = file.read, file.tell
        file.seek(0)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END and not self._has_end:
            return 0
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError):  # A damaged file may point anywhere.
            return -1


class Media:
    """The main audio stream of a file. Use one of its methods, once, and close it."""

    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._container = _open(_Source(file))
        except av.FFmpegError as error:
            raise _not_audio() from error
        self._file, self._format = file, self._container.format.name.partition(",")[0]
        self._stream: Any = self._container.streams.best("audio")
        codec = self._stream and self._stream.codec_context
        if not (codec and codec.sample_rate):
            is_silent, is_sphere = not self._container.streams.audio, self._format == "nistsphere"
            self.close()
            if is_sphere:
                raise AudioError("FFmpeg lacks this SPHERE coding; unpack the file with sph2pipe")
            raise AudioError("this file has no audio track") if is_silent else _not_audio()
        self.samplerate: int = codec.sample_rate
        self.channels: int = codec.channels
        self._layout = codec.layout
        self._origin = (self._container.start_time or 0) / av.time_base
        self.frames = self._promised_frames()  # 0 if only reading tells.
        self.can_seek = self._format in _SEEKABLE

    def close(self) -> None:
        self._container.close()

    def count(self) -> int:
        """About how many frames there are, without decoding them. This settles `can_seek`."""
        if self._format in ("nistsphere", "shn"):  # Shorten has no packets of known length.
            return self.frames or sum(map(len, self.to_end()))
        seconds = 0.0
        with _naming_damage():
            for packet in self._packets():
                if packet.pts is not None and packet.size:
                    time = float(packet.pts * packet.time_base) - self._origin
                    seconds += self._gap(seconds, time)
                    self.can_seek &= abs(time - seconds) < 2 * _GAPS[0]
                    if self._format in _TIMED and self.can_seek:
                        seconds = time
                seconds += float((packet.duration or 0) * self._stream.time_base)
        count = round(seconds * self.samplerate)
        self._check_length(count)
        return self.frames if abs(self.frames - count) < _SLACK * self.samplerate else count

    def to_end(self) -> Iterator[Frames]:
        count = 0
        with _naming_damage():
            for block in self._blocks(self._decoded(), 0.0):
                count += len(block)
                yield block
        if not count and self._format != "ogg":  # Only that marks its end.
            raise _not_audio()
        self._check_length(count)

    def seek_before(self, frame: int) -> tuple[int, Iterator[Frames]]:
        """The number of a frame at or before this one, and the blocks from there."""
        time = frame / self.samplerate - _PREROLL
        if time < _PREROLL:
            return 0, self.to_end()
        with _naming_damage():
            first = next(self._decoded())
            if not self._gap(0.0, first.time - self._origin):
                self._origin = first.time
            pts = int((time + self._origin) / self._stream.time_base)
            self._container.seek(pts, stream=self._stream)
            frames = self._decoded()
            # The first frames after a seek may have only a guess for a time.
            start = next((f for f in frames if f.time - self._origin > time + _PREROLL / 4), None)
        if start is None or start.time - self._origin > time + _PREROLL:
            with _naming_damage():
                self._container.seek(0)
            return 0, self.to_end()
        time = start.time - self._origin
        return round(time * self.samplerate), self._blocks(chain([start], frames), time)

    def _promised_frames(self) -> int:
        seconds = 0.0
        if self._format in ("mov", "nistsphere", "ogg"):
            seconds = float((self._stream.duration or 0) * self._stream.time_base)
        elif self._format == "mp3":
            # Without the file's size, FFmpeg cannot guess, and gives only what a Xing frame says.
            position = self._file.tell()
            with _naming_damage(), _open(_Source(self._file, has_end=False)) as blind:
                seconds = (blind.duration or 0) / av.time_base
            self._file.seek(position)
        return round(seconds * self.samplerate)

    def _check_length(self, count: int) -> None:
        if count < self.frames - (self._format != "nistsphere") * _SLACK * self.samplerate:
            raise truncated()

    def _gap(self, reached: float, time: float) -> float:
        is_silence = self._format in _TIMED and _GAPS[0] < time - reached < _GAPS[1]
        return time - reached if is_silence else 0.0

    def _packets(self) -> Iterator[Any]:
        """The last one is empty, and drains the decoder."""
        last = None
        for packet in self._container.demux(self._stream):
            if packet.is_corrupt and self._format in ("mov", "asf", "flv"):
                raise truncated()
            last = packet if packet.size else last
            yield packet
        if last is not None and self._format == "mp3" and _is_cut_frame(bytes(last)):
            raise truncated()

    def _decoded(self) -> Iterator[Any]:
        good = bad = 0
        for packet in self._packets():
            try:
                yield from packet.decode()
                good += 1
            except av.InvalidDataError:
                # Tags lie between an MP3's frames, and a broadcast starts in the middle of one.
                bad += 1
                if self._format not in ("mp3", "mpegts"):
                    raise
        if bad > 1 + good // 20:
            raise _not_audio()

    def _blocks(self, frames: Iterator[Any], time: float) -> Iterator[Frames]:
        """At the first rate and channels, which the parts of a joined file may not share."""
        with _naming_damage():
            for _, run in groupby(frames, lambda f: (f.format.name, f.layout.name, f.rate)):
                resampler = self._resampler()
                for frame in run:
                    stamp = time if frame.time is None else frame.time - self._origin
                    if gap := self._gap(time, stamp):
                        yield from self._arrays(resampler.resample(None))
                        resampler = self._resampler()
                        for left in range(round(gap * self.samplerate), 0, -_BLOCK_FRAMES):
                            yield np.zeros((min(left, _BLOCK_FRAMES), self.channels), np.float32)
                    time += gap + frame.samples / frame.rate
                    yield from self._arrays(resampler.resample(frame))
                yield from self._arrays(resampler.resample(None))

    def _resampler(self) -> av.AudioResampler:
        return av.AudioResampler("flt", self._layout, self.samplerate, _BLOCK_FRAMES)

    def _arrays(self, frames: list[av.AudioFrame]) -> Iterator[Any]:
        return (frame.to_ndarray().reshape(-1, self.channels) for frame in frames)


def _open(source: _Source) -> Any:
    return av.open(source, "r", container_options=_OPTIONS)


def _is_cut_frame(data: bytes) -> bool:
    """The decoder takes the start of a frame for a whole one, but the parser waits for more."""
    return data.startswith(b"\xff") and not av.CodecContext.create("mp3", "r").parse(data)


def _not_audio() -> AudioError:
    return AudioError(
        "this is truncated, damaged or not audio; convert it to WAV or FLAC, or for samples "
        "without a header give the sample rate"
    )


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise AudioError(f"the file is truncated or damaged ({error.strerror})") from error
