"""Ask for a PIN and have it confirmed, switching grammar on one live stream.

arecord -q -t raw -f S16_LE -r 16000 | python examples/pin_dialogue.py
"""

import sys

from wfst_asr import Grammar, Recognizer

CHUNK_BYTES = 640  # 20 ms of 16-bit samples at 16 kHz.


def hear(stream, audio):
    while chunk := audio.read(CHUNK_BYTES):
        yield from stream.feed(chunk)
    yield from stream.finish()


def ask_for_pin(audio):
    """The confirmed PIN, or None if the audio ends first."""
    digits = Recognizer("pin:4")
    yes_or_no = Recognizer(Grammar.from_phrases(["yes", "yes that's right", "no", "no it's not"]))
    stream = digits.stream(sample_rate=16000)
    pin = None
    print("Say your four digits.")
    for result in hear(stream, audio):
        if not result.accepted:
            print("Sorry, say that again.")
        elif pin is None:
            pin = result.slots["pin"]
            print(f"I heard {pin}. Is that right?")
            stream.switch(yes_or_no)
        elif result.text.startswith("yes"):
            return pin
        else:
            pin = None
            print("Say your four digits.")
            stream.switch(digits)
    return None


if __name__ == "__main__":
    pin = ask_for_pin(sys.stdin.buffer)
    print("No PIN." if pin is None else f"Confirmed: {pin}")
    sys.exit(pin is None)
