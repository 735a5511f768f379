"""A whole telephone call: take a PIN, a date and an amount, by voice or by keys.

arecord -q -t raw -f MU_LAW -r 8000 | python examples/payment_call.py
"""

import sys

from wfst_asr import Recognizer

CHUNK_BYTES = 160  # 20 ms of µ-law at 8 kHz.
MAX_FAILURES = 3
EXCUSES = {"no_input": "I did not hear anything.", "too_long": "That was too long."}
QUESTIONS = {
    "pin:4": "Say or key in your four digits.",
    "date": "On which day? On the keys, enter the month and the day, two digits each.",
    "money:usd": "How many dollars? On the keys, star is the point.",
}


class Line:
    """The prompts are printed. A real line would play them, and stop when the caller barges in."""

    def __init__(self, audio, recognizer):
        self.stream = recognizer.stream(
            8000, encoding="ulaw", no_input=4, max_utterance=10, dtmf=True
        )
        self.is_playing = False
        self.results = self.hear(audio)

    def hear(self, audio):
        while chunk := audio.read(CHUNK_BYTES):
            yield from self.stream.feed(chunk)
            if self.is_playing and self.stream.speaking:
                self.is_playing = False
        yield from self.stream.finish()

    def ask(self, prompt, recognizer):
        """The accepted answer, or None if the caller hangs up or fails too often."""
        for _ in range(MAX_FAILURES):
            print(prompt)
            self.is_playing = True
            self.stream.switch(recognizer)
            result = next(self.results, None)
            if result is None or result.accepted:
                return result
            print(EXCUSES.get(result.status, "Sorry, I did not get that."))
        return None


def confirmed(line, prompt, recognizer, yes_or_no):
    """The value of an answer that was keyed in or agreed to, or None."""
    while answer := line.ask(prompt, recognizer):
        if answer.mode == "dtmf":
            return answer.value
        reply = line.ask(f"I heard {answer.value}. Say yes or press 1 if that is right.", yes_or_no)
        if reply is None or reply.value:
            return reply and answer.value
    return None


def take_payment(audio):
    """The PIN, the date and the amount, or None."""
    recognizers = {name: Recognizer(name) for name in QUESTIONS}
    yes_or_no = Recognizer("yesno")
    line, answers = Line(audio, yes_or_no), []
    for name, prompt in QUESTIONS.items():
        answers.append(confirmed(line, prompt, recognizers[name], yes_or_no))
        if answers[-1] is None:
            return None
    return answers


if __name__ == "__main__":
    payment = take_payment(sys.stdin.buffer)
    print("Goodbye." if payment is None else f"Confirmed: {payment}")
    sys.exit(payment is None)
