"""Telling an audio file from headerless samples, by its first bytes."""

import re

import numpy as np

HEAD_BYTES = 8192

_COMPRESSED = re.compile(
    rb"fLaC[\x00\x80]|OggS\x00|ID3[\x02-\x04]\x00|#!AMR|FLV\x01|wvpk|ajkg[\x01-\x03]|RIFF....AVI "
    rb"|....ftyp|\x00...(moov|mdat|wide|styp|moof)|\x00\x00\x01\xba[\x21-\x7f]"  # MP4, MPEG
    rb"|\x1a\x45\xdf\xa3|\x1f\x43\xb6\x75|\x30\x26\xb2\x75\x8e\x66"  # WebM, a piece of it, WMA
    rb"|\x47\x40[\x00\x11][\x10-\x1f]\x00"  # The first table of an MPEG transport stream.
    rb"|\xff[\xe3\xf3\xfb][\x10-\xeb].\x00.{19,1440}?\xff[\xe3\xf3\xfb]"  # An MP3's first frames.
    rb"|(?P<aac>\xff[\xf1\xf9].[\x40\x80])..[\xfc-\xff].{1,2048}?(?P=aac)",
    re.DOTALL,
)
_OTHER = re.compile(
    rb"(RIF[FX]|RF64)....WAVE|riff\x2e\x91|FORM....AIF|NIST_1A|\.snd\x00\x00|caff\x00\x01",
    re.DOTALL,
)
# MPEG audio, AAC and AC-3 may be joined anywhere, and then have only a sync word that recurs.
_FRAMES = re.compile(rb"(\xff[\xe2\xe3\xf0-\xf5\xf8-\xfd]|\x0b\x77)(?>.{20,2048}?\1){4}", re.DOTALL)
_LEAST_STEP = 10_000  # From sample to sample. Random bytes have twice that, and speech a tenth.


def is_compressed(head: bytes, is_pcm: bool = True) -> bool:
    """`head` is up to `HEAD_BYTES`. `is_pcm` says what it would be otherwise: not G.711."""
    if _COMPRESSED.match(head):
        return True
    samples = np.frombuffer(head, "<i2", len(head) // 2)
    if len(samples) < 64:
        return False
    if is_pcm:
        is_noise = np.abs(np.diff(samples.astype(np.int32))).mean() > _LEAST_STEP
    else:  # In G.711, that would be the loudest codes as often as any other.
        codes = np.bincount(np.frombuffer(head, np.uint8) >> 4, minlength=16)
        is_noise = codes.min() > len(head) / 32
    return bool(is_noise and _FRAMES.search(head))


def is_audio_file(head: bytes, is_pcm: bool = True) -> bool:
    return bool(_OTHER.match(head)) or is_compressed(head, is_pcm)
