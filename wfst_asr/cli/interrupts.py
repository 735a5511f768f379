"""What Ctrl-C does."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_RESTORE_TERMINAL = b"\r\x1b[K\x1b[?25h"  # A progress bar hides the cursor.


@contextmanager
def ending_at_once() -> Iterator[None]:
    """For work that leaves nothing to tidy, in threads that no exception could stop."""

    def end() -> None:
        if sys.stderr.isatty():
            os.write(sys.stderr.fileno(), _RESTORE_TERMINAL)
        os._exit(128 + signal.SIGINT)

    with _on_interrupt(end):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold a first Ctrl-C back until the block is done. A second one ends the program."""
    pressed = False

    def hold() -> None:
        nonlocal pressed
        if pressed:
            os._exit(128 + signal.SIGINT)
        pressed = True

    with _on_interrupt(hold):
        yield
    if pressed:
        raise KeyboardInterrupt


@contextmanager
def _on_interrupt(action: Callable[[], None]) -> Iterator[None]:
    before = signal.getsignal(signal.SIGINT)
    if before is not signal.SIG_IGN:  # As it is for a shell's background job.
        signal.signal(signal.SIGINT, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
