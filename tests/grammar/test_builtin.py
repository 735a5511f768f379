import itertools
import json
import re

import pytest

from wfst_asr import Grammar
from wfst_asr.errors import GrammarError

SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
TENS = {2: "twenty", 3: "thirty", 4: "forty", 5: "fifty", 6: "sixty"}


def number(n):
    return SMALL[n] if n < 20 else f"{TENS[n // 10]} {SMALL[n % 10]}".removesuffix(" zero")


def two_digits(n):
    return [number(n)] if n >= 10 else [f"oh {number(n)}", f"zero {number(n)}"]


def periods(hour):
    yield "a m" if hour < 12 else "p m"
    for words, hours in [
        ("in the morning", range(12)),
        ("in the afternoon", range(12, 19)),
        ("in the evening", range(17, 24)),
        ("at night", [*range(18, 24), *range(5)]),
    ]:
        if hour in hours:
            yield words


def ways_to_say(hour, minute):
    """Each (sentence, whether it tells the half of the day)."""
    for hours in two_digits(hour):
        for minutes in two_digits(minute) if minute else ["hundred"]:
            yield f"{hours} {minutes} hours", True
            sounds_like_twenty_to = hour == 22 and 10 <= minute <= 12
            if not ((10 <= hour <= 12 and minute) or sounds_like_twenty_to):
                yield f"{hours} {minutes}", True

    clock = number(hour % 12 or 12)
    phrases = [(f"{clock} {m}", hour) for m in (two_digits(minute) if minute else ["o'clock", ""])]
    for count, link, named in (minute, "past", hour), (60 - minute, "to", (hour + 1) % 24):
        amounts = [f"{number(count)} minute{'s' * (count > 1)}"] if minute else []
        amounts += [number(count)] * (0 < count < 30) + ["quarter", "a quarter"] * (count == 15)
        amounts += ["half"] * (count == 30 and link == "past")
        for amount in amounts:
            phrases.append((f"{amount} {link} {number(named % 12 or 12)}", named))
            if named % 12 == 0:
                yield f"{amount} {link} {'noon' if named else 'midnight'}", True
    for phrase, named in phrases:
        yield phrase, False
        for period in periods(named):
            yield f"{phrase} {period}", True


def test_every_minute_of_the_day():
    grammar = Grammar.load("time")
    for hour, minute in itertools.product(range(24), range(60)):
        for sentence, is_certain in ways_to_say(hour, minute):
            expected = {"time": f"{hour:02}:{minute:02}"}
            if not is_certain:
                expected = {"time": f"{hour % 12 or 12:02}:{minute:02}", "ambiguous": True}
            assert grammar.parse(sentence).slots == expected, sentence


@pytest.mark.parametrize(
    ("sentence", "time"),
    {
        "quarter to one in the afternoon": "12:45",
        "quarter to twelve p m": "11:45",
        "quarter to twelve a m": "23:45",
        "twelve a m": "00:00",
        "noon": "12:00",
        "midday": "12:00",
        "twelve midnight": "00:00",
        "ten after six tonight": "18:10",
        "a quarter of nine this morning": "08:45",
        "Seven twenty-five P.M.": "19:25",
        "seven pm": "19:00",
        "six o\u2019clock this evening": "18:00",
        "seven hundred hours": "07:00",
        "nineteen hours": "19:00",
        "zero hundred hours": "00:00",
        "oh oh oh five": "00:05",
    }.items(),
)
def test_times(sentence, time):
    match = Grammar.load("time").parse(sentence)
    assert (match.slots, match.value) == ({"time": time}, time)


@pytest.mark.parametrize(
    "sentence",
    [
        "thirteen p m",
        "seven sixty",
        "twenty four thirty",
        "twenty five hundred hours",
        "half to six",
        "zero a m",
        "nineteen thirty a m",
        "noon p m",
        "seven five",
        "quarter past",
        "seven oh ten",
    ],
)
def test_impossible_times(sentence):
    assert Grammar.load("time").parse(sentence) is None


@pytest.mark.parametrize(("name", "lengths"), [("pin:4", [4]), ("PIN: 3-6", [3, 4, 5, 6])])
def test_pins_have_exactly_their_length(name, lengths):
    grammar = Grammar.load(name)
    groups = {"oh": "0", "zero": "0", "seven": "7", "double four": "44", "triple oh": "000"}
    for count in range(6):
        for said in itertools.product(groups, repeat=count):
            digits = "".join(groups[group] for group in said)
            match = grammar.parse(" ".join(said))
            assert (match and match.slots) == ({"pin": digits} if len(digits) in lengths else None)


def test_every_digit_and_the_longest_pin():
    grammar = Grammar.load("pin:100")
    assert grammar.parse(" ".join(SMALL[:10] * 10)).value == "0123456789" * 10
    assert grammar.acceptor().fst.num_arcs < 12_000


@pytest.mark.parametrize("name", ["pin:0", "pin:6-3", "pin:four", "pin:", "pin:101", "time:4"])
def test_bad_arguments(name):
    with pytest.raises(GrammarError, match=re.escape(name[:4])):
        Grammar.load(name)


def test_converters_survive_import_and_saving():
    grammar = Grammar.from_jsgf("""
        import <time.time>;
        import <pin:2.*>;
        public <book> = (room <pin> from <time> {start} until <time> {end}) {all};""")
    saved = Grammar.from_json(json.loads(json.dumps(grammar.to_json())))
    sentence = "room double two from half past six until noon"
    assert saved.parse(sentence).slots == {
        "pin": "22",
        "time": ["06:30", "12:00"],
        "ambiguous": True,
        "start": "06:30",
        "start_ambiguous": True,
        "end": "12:00",
        "all": sentence,
    }


def test_no_digit_of_a_pin_is_less_likely_than_another():
    import pynini

    fst = Grammar.load("pin:4").bare().fst()
    said = (
        pynini.accep(f"four {word} seven one", token_type=fst.input_symbols())
        for word in [*SMALL[:10], "oh"]
    )
    assert max(float(pynini.shortestdistance(each @ fst, reverse=True)[0]) for each in said) < 0.1
