// Showing what was recognized.

import { $, element, say } from "./dom.js";
import { draw } from "./spectrogram.js";

const MARGIN_SECONDS = 0.3;
const LISTED = 30;
const ADVICE = {
  rejected: "This is not sure enough to be a sentence of the grammar. The closest ones are below.",
  incomplete: "The speech ended before any sentence of the grammar did.",
  too_long: "The speech went on too long for one sentence.",
};

const percent = (share) => (share === undefined ? "" : `${Math.round(100 * share)}%`);
const row = (...cells) => element("tr", cells.map((cell) => element("td", cell)));

export function clear() {
  $("result").hidden = true;
  $("history").replaceChildren();
}

export function add(result, tape) {
  const button = element("button", result.text || `[${result.status}]`);
  button.onclick = () => {
    for (const each of $("history").children) each.setAttribute("aria-current", each === button);
    show(result, tape);
  };
  $("history").append(button);
  if ($("history").children.length > LISTED) $("history").firstChild.remove();
  $("history").hidden = $("history").children.length < 2;
  button.onclick();
}

function show(result, tape) {
  $("result").hidden = false;
  say("text", result.text || "No sentence");
  say("status", result.status.replace("_", " "), result.status);
  say("confidence", `confidence ${percent(result.confidence)}`);
  say("advice", ADVICE[result.status] ?? "", "quiet");
  const slots = Object.entries(result.slots).map(([name, value]) =>
    row(name, JSON.stringify(value), percent(result.slot_confidences[name])),
  );
  $("slots").replaceChildren(...slots);
  $("slots").parentElement.hidden = !slots.length;
  const sentences = result.nbest.map(({ text, probability }) => row(text, percent(probability)));
  $("alternatives").replaceChildren(...sentences);
  $("alternatives").parentElement.hidden = !sentences.length;
  const words = result.result ?? [];
  const [start, end] = words.length ? [words[0].start, words.at(-1).end] : [result.start, result.end];
  draw($("spectrogram"), tape, start - MARGIN_SECONDS, end + MARGIN_SECONDS, words);
}
