// The page's start, and the way from a source of audio to its results.

import { Call, setToken } from "./api.js";
import { $, say } from "./dom.js";
import * as editor from "./editor.js";
import * as results from "./results.js";
import { microphone, recording } from "./sources.js";
import { Tape, draw } from "./spectrogram.js";

const LIVE_SECONDS = 4;
const ALTERNATIVES = 5;

let current = null; // The source and call of the latest recording, until it is over.

async function listen(open, isLive, notice) {
  current?.source?.stop();
  const own = (current = { isLive });
  showButton();
  try {
    const source = await open();
    const tape = new Tape(source.rate);
    let count = 0;
    const config = { ...editor.chosen(), sample_rate: source.rate, max_alternatives: ALTERNATIVES };
    own.source = source;
    own.call = new Call(config, (reply) => {
      if (own !== current) return;
      $("partial").textContent = reply.partial ? `${reply.partial} …` : "";
      if (reply.error) say("notice", reply.error, "bad");
      for (const each of reply.utterances ?? [reply]) {
        if (!each.status || each.status === "no_speech") continue;
        results.add(each, tape);
        count++;
      }
      // A result stays in view until the next words come.
      if (isLive && (reply.partial || !count)) {
        draw($("spectrogram"), tape, tape.seconds - LIVE_SECONDS, tape.seconds);
      }
    });
    source.start(
      (samples) => {
        tape.add(samples);
        own.call.feed(samples);
      },
      () => own.call.finish(),
    );
    if (own !== current) return source.stop();
    results.clear();
    say("notice", notice, "quiet");
    await own.call.done;
    if (own !== current) return;
    if (!count) draw($("spectrogram"), tape, 0, Math.max(tape.seconds, 1));
    if (!count) say("notice", "No speech was heard.", "bad");
    else if (isLive && $("notice").className !== "bad") say("notice", "The microphone is off.", "quiet");
  } catch (error) {
    if (own === current) say("notice", error.message, "bad");
  } finally {
    own.source?.stop();
    if (own === current) current = null;
    showButton();
  }
}

function showButton() {
  $("record").textContent = current?.isLive ? "Stop" : "Speak";
  $("record").classList.toggle("live", Boolean(current?.isLive));
}

function listenTo(file) {
  if (file) listen(() => recording(file), false, file.name);
}

async function start() {
  try {
    await editor.start((grammar) => current?.isLive && current.call?.configure(grammar));
    $("login").hidden = true;
  } catch (error) {
    say("verdict", error.message, "bad");
    $("login").hidden = error.status !== 401;
    $("token").select();
  }
}

$("record").onclick = () =>
  current?.isLive ? current.source?.stop() : listen(microphone, true, "Listening…");
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  listenTo($("file").files[0]);
  $("file").value = ""; // So that the same file can be chosen again.
};
$("login").onsubmit = (event) => {
  event.preventDefault();
  setToken($("token").value);
  start();
};
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") listenTo(event.dataTransfer.files[0]);
  });
}
start();
