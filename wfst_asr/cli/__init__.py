"""The `wfst-asr` command. Each subcommand is one thin module that imports its work lazily."""

import gc
import io
import logging
import os
import sys
from pathlib import Path

import click

from wfst_asr.cli.align import align
from wfst_asr.cli.check import check
from wfst_asr.cli.commands import Commands
from wfst_asr.cli.compile import compile_
from wfst_asr.cli.decode_kaldi import decode_kaldi
from wfst_asr.cli.draw import draw
from wfst_asr.cli.listen import listen
from wfst_asr.cli.lm import lm
from wfst_asr.cli.parse import parse
from wfst_asr.cli.recognize import recognize
from wfst_asr.cli.score import score
from wfst_asr.cli.sentences import sentences
from wfst_asr.cli.serve import serve
from wfst_asr.cli.spot import spot
from wfst_asr.cli.train import train
from wfst_asr.cli.tune import tune
from wfst_asr.errors import Error

app = Commands(
    help="Offline speech recognition with weighted finite-state transducers.",
    commands=[
        recognize,
        listen,
        spot,
        serve,
        parse,
        sentences,
        check,
        compile_,
        tune,
        train,
        draw,
        align,
        score,
        decode_kaldi,
        lm,
    ],
    context_settings={"show_default": True},
)
click.version_option(package_name="wfst-asr")(app)


def main() -> None:
    # Start-up makes many objects and little garbage, so collecting it often is a waste.
    gc.set_threshold(200_000)
    # The work is spread over files, and BLAS would start threads only to have them spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # While it compiles, numba would colour thousands of errors that it catches itself.
    os.environ.setdefault("NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING", "1")
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Closed by the caller, as some service managers do.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows would get the local code page, which none of our commands reads.
        encoding = "utf-8" if sys.platform == "win32" else None
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace", line_buffering=True)
    notices = logging.getLogger("wfst_asr")
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    try:
        app(prog_name="wfst-asr")
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:  # Such as a full disk under standard output.
        print(f"error: {error}", file=sys.stderr, flush=True)
        os._exit(2)  # A normal exit would try to write the rest, and fail again.
    finally:
        gc.freeze()  # Spares the last collection.
