"""Home Assistant's English sentences and a shopping list, behind a wake word.

It needs the extra `intents`. Say "computer, add peanut butter to my shopping list".

arecord -q -t raw -f S16_LE -r 16000 | python examples/assistant.py [WAKE WORD]
"""

import sys

from wfst_asr import Grammar, Recognizer

CHUNK_BYTES = 640  # 20 ms of 16-bit samples at 16 kHz.
SURE_ENOUGH = 0.5
HOME = {
    "name": [{"in": "Desk Lamp", "context": {"domain": "light"}}],
    "area": ["Kitchen", "Living Room"],
}


def answer(result, shopping):
    if not result.accepted:
        return "Sorry?"
    if result.slots["intent"] != "HassShoppingListAddItem":
        return str(result.slots)
    # A command is accepted for its fixed words. The free ones have their own confidence.
    if result.slot_confidences["item"] < SURE_ENOUGH:
        return "Sorry, add what?"
    shopping.append(result.slots["item"])
    return f"The list has {', '.join(shopping)}."


def listen(audio, wake="computer"):
    recognizer = Recognizer(Grammar.from_intents("home-assistant:en", lists=HOME))
    stream, shopping = recognizer.stream(16000, wake=wake), []
    while chunk := audio.read(CHUNK_BYTES):
        for result in stream.feed(chunk):
            print(answer(result, shopping))


if __name__ == "__main__":
    listen(sys.stdin.buffer, *sys.argv[1:2])
