"""The workbench in real Chromium, whose fake microphone plays a synthetic command.

With WFST_ASR_SCREENSHOT=docs/images/workbench.png, the first test renews that picture.
"""

import base64
import os
import shutil
from pathlib import Path

import pytest
import soundfile
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from wfst_asr import Recognizer

pytestmark = pytest.mark.browser

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "<img src=x onerror=document.title=1>"


@pytest.fixture(scope="module")
def server(serving):
    with serving("-g", EXAMPLES / "lights.gram", "--token", "sesame") as found:
        yield found


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads, tmp_path_factory):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromium-driver")
    microphone = tmp_path_factory.mktemp("microphone") / "command.wav"
    samples, rate = soundfile.read(EXAMPLES / "command.wav")
    soundfile.write(microphone, [*[0] * rate, *samples, *[0] * 2 * rate], rate)
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in (
        "headless",
        "no-sandbox",
        "window-size=1360,1000",
        "disable-background-networking",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "use-fake-ui-for-media-stream",
        "use-fake-device-for-media-stream",
        f"use-file-for-fake-audio-capture={microphone}%noloop",
    ):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as found:
        yield found


class Page:
    def __init__(self, browser):
        self.browser, self.run = browser, browser.execute_script

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def until(self, condition):
        WebDriverWait(self.browser, 60, 0.05).until(lambda _: condition())

    def shows(self, name, text):
        self.until(lambda: text in self[name].text)

    def write(self, text):
        self["grammar"].clear()
        self["grammar"].send_keys(text)

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()
        return self.browser.switch_to.active_element.get_attribute("id")

    def drop(self, name, data):
        script = """
            const dataTransfer = new DataTransfer();
            const bytes = Uint8Array.from(atob(arguments[1]), (letter) => letter.charCodeAt(0));
            dataTransfer.items.add(new File([bytes], arguments[0]));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));"""
        self.run(script, name, base64.b64encode(data).decode())


@pytest.fixture
def page(browser, server):
    browser.get(f"{server.url}/?token=sesame")
    page = Page(browser)
    page.shows("verdict", "Compiled")
    yield page
    loaded = page.run("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert loaded and all(name.startswith(server.url) for name in loaded)
    assert [each for each in browser.get_log("browser") if each["source"] != "network"] == []


def test_speaking_by_keyboard_shows_partial_words_and_then_the_result(page):
    Select(page["choice"]).select_by_visible_text("Lights")
    page.until(lambda: page["graph"].get_attribute("class") == "")
    page.run("""
        const partial = document.getElementById("partial");
        window.partials = new Set();
        const note = () => partials.add(partial.textContent);
        new MutationObserver(note).observe(partial, { childList: true });
        document.getElementById("choice").focus();""")
    reached = [page.press(Keys.TAB) for _ in range(4)]
    assert reached == ["grammar", "download", "choose", "record"]
    page.press(Keys.ENTER)
    page.shows("text", "turn on the kitchen lights")
    page.press(Keys.SPACE)
    page.shows("notice", "microphone is off")
    assert any(text.startswith("turn on") for text in page.run("return [...partials]"))
    assert page["status"].text == "accepted" and "%" in page["confidence"].text
    assert 'state "on"' in page["slots"].text and 'room "kitchen"' in page["slots"].text
    assert page["alternatives"].text.startswith("turn on the kitchen lights")
    assert "kitchen at " in page["spectrogram"].get_attribute("aria-label")
    pixels = (
        "const c = arguments[0]; return c.getContext('2d').getImageData(0, 80, c.width, 1).data"
    )
    assert len(set(page.run(pixels, page["spectrogram"]))) > 50
    assert page["graph"].get_property("naturalWidth") > 300
    if picture := os.environ.get("WFST_ASR_SCREENSHOT"):
        page.run("document.activeElement.blur()")
        page.browser.find_element("tag name", "body").screenshot(picture)


def test_an_error_is_shown_at_its_line(page):
    page.write("#JSGF V1.0;\ngrammar g;\npublic <g> = a | <missing>;\n<b> = b;")
    page.shows("verdict", "missing")
    assert page["lines"].find_element("class name", "faulty").text == "3"
    assert not page["download"].is_enabled()
    page["go-to-error"].send_keys(Keys.ENTER)
    page.press("public <g> = a | <b>;")  # In place of the selected line.
    page.shows("verdict", "Compiled")


def test_a_ready_made_grammar_hears_a_file_and_is_downloaded(page, downloads):
    Select(page["choice"]).select_by_visible_text("time")
    page.shows("verdict", "Compiled")
    page["file"].send_keys(str(EXAMPLES / "time.wav"))
    expected = Recognizer("time").recognize(EXAMPLES / "time.wav").value
    page.shows("slots", expected)
    page["download"].click()
    page.until((downloads / "recognizer.wfst").exists)
    saved = Recognizer.load(downloads / "recognizer.wfst")
    assert saved.recognize(EXAMPLES / "time.wav").value == expected
    page.drop("unrelated.wav", (EXAMPLES / "unrelated.wav").read_bytes())
    page.shows("text", "No sentence")


def test_users_text_stays_text(page):
    rule = f'yes that\'s right {{!{{ out.note = "{MARKUP}" }}!}}'
    page.write(f"#ABNF 1.0;\nlanguage en; tag-format <semantics/1.0>; root $g; $g = {rule};")
    page.shows("sentences", "yes that's right")
    page.drop(MARKUP, (EXAMPLES / "yes.wav").read_bytes())
    page.shows("slots", MARKUP)
    page.drop(MARKUP, b"no audio")
    page.shows("notice", f"cannot read {MARKUP}")
    assert len(page.browser.find_elements("tag name", "img")) == 1


def test_the_token_is_asked_for(page, server):
    page.browser.get(server.url)
    page.until(page["login"].is_displayed)
    page.press("sesame", Keys.ENTER)
    page.shows("verdict", "Compiled")
