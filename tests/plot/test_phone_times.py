from dataclasses import replace


def test_phones_spell_each_word_and_fill_its_time(recognizer, pin_wav):
    words = recognizer.recognize(pin_wav, phones=True).words
    spelled = [" ".join(phone.phone for phone in word.phones) for word in words]
    assert spelled == ["F AO R", "OW", "S EH V AH N", "W AH N"]
    for word in words:
        starts, ends = [p.start for p in word.phones], [p.end for p in word.phones]
        assert [*starts, word.end] == [word.start, *ends]
        assert all(phone.end - phone.start > 0.029 for phone in word.phones)  # Three states each.


def test_phones_come_only_on_request(recognizer, pin_wav):
    plain, full = recognizer.recognize(pin_wav), recognizer.recognize(pin_wav, phones=True)
    assert plain == replace(full, words=tuple(replace(word, phones=()) for word in full.words))
    assert "phones" not in plain.to_json()["words"][0]
    assert full.to_json()["words"][1]["phones"][0]["phone"] == "OW"
