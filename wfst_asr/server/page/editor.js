// The grammar: choosing, editing, checking, drawing and downloading it.

import { request } from "./api.js";
import { $, element, say } from "./dom.js";

const TYPING_PAUSE = 500; // Milliseconds.
const GRAPH_NOTE = "Each path to a double circle is a sentence, and ε is no word.";
const EXAMPLES = {
  "Lights": `#JSGF V1.0;
grammar lights;

// [optional]   (this | that)   <rule>   {slot}
public <command> = [please] (turn | switch) <state>
                   [the] <room> (light | lights);

<state> = (on | off) {state};
<room> = (kitchen | bedroom | hall | living room) {room};
`,
  "Table booking": `#JSGF V1.0;
grammar booking;

// Ready-made rules give typed values.
public <book> = [book] a table for <number:1-12.number> {guests}
                at <time.time> {time};
`,
};

const editor = $("grammar");
let choices = [];
let version = 0; // An answer about an older text is dropped.
let timer;
let onCompiled;

// As the server is told of it. Until it is edited, a grammar that the server has goes by its name.
export function chosen() {
  const { name, text } = choices[$("choice").selectedIndex];
  return name && editor.value === text ? { grammar: name } : { grammar_text: editor.value };
}

export async function start(compiled) {
  const { served, ready_made } = await (await request("grammars")).json();
  const groups = {
    "On this server": served,
    "Examples": Object.entries(EXAMPLES).map(([label, text]) => ({ label, text })),
    "Ready-made": ready_made,
  };
  choices = Object.values(groups).flat();
  for (const choice of choices) choice.text = choice.text.replace(/\r\n?/g, "\n");
  const options = (group) => group.map(({ label, name }) => element("option", label ?? name));
  $("choice").replaceChildren(
    ...Object.entries(groups).map(([label, group]) => element("optgroup", options(group), { label })),
  );
  onCompiled = compiled;
  $("choice").onchange = pick;
  $("download").onclick = download;
  editor.oninput = () => changed(TYPING_PAUSE);
  editor.onscroll = () => ($("lines").scrollTop = editor.scrollTop);
  pick();
}

function pick() {
  const choice = choices[$("choice").selectedIndex];
  editor.value = choice.draft ?? choice.text;
  changed(0);
}

function changed(delay) {
  choices[$("choice").selectedIndex].draft = editor.value;
  version++;
  mark();
  say("verdict", "Compiling…");
  $("download").disabled = true;
  $("graph").className = "stale";
  clearTimeout(timer);
  timer = setTimeout(check, delay, version);
}

// Number the lines, and point at the faulty one if there is one.
function mark(faulty) {
  const lines = editor.value.split("\n");
  const line = faulty && Math.min(faulty, lines.length);
  const numbers = (from, to) => Array.from({ length: to - from }, (_, i) => from + i + 1).join("\n");
  const parts = line ? [[0, line - 1], [line - 1, line], [line, lines.length]] : [[0, lines.length]];
  $("lines").replaceChildren(
    ...parts.map((part, i) => element("span", numbers(...part), { className: i === 1 ? "faulty" : "" })),
  );
  $("lines").scrollTop = editor.scrollTop;
  Object.assign($("go-to-error"), { hidden: !line, textContent: line ? `Go to line ${line}` : "" });
  editor.setAttribute("aria-invalid", Boolean(line));
  $("go-to-error").onclick = () => {
    const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
    editor.focus();
    editor.setSelectionRange(start, start + lines[line - 1].length);
    editor.scrollTop = (line - 3) * parseFloat(getComputedStyle(editor).lineHeight);
  };
}

async function check(own) {
  const grammar = chosen();
  try {
    const { sentences, guessed } = await (await request("check", grammar)).json();
    if (own !== version) return;
    say("verdict", "✓ Compiled", "good");
    $("download").disabled = false;
    $("hints").hidden = !sentences.length;
    $("sentences").replaceChildren(...sentences.map((each) => element("li", each)));
    const guesses = Object.entries(guessed).map(([word, phones]) => `${word} (${phones})`);
    $("guessed").textContent = guesses.length ? `Guessed pronunciations: ${guesses.join(", ")}` : "";
    onCompiled(grammar);
  } catch (error) {
    if (own !== version) return;
    say("verdict", error.message, "bad");
    $("hints").hidden = true;
    mark(error.line);
    return;
  }
  const picture = await request("graph", grammar).then((response) => response.blob(), (error) => error);
  if (own !== version) return;
  const isDrawn = picture instanceof Blob;
  $("graph-note").textContent = isDrawn ? GRAPH_NOTE : picture.message;
  URL.revokeObjectURL($("graph").src);
  // In an <img>, an SVG picture runs no script and loads nothing.
  if (isDrawn) $("graph").src = URL.createObjectURL(picture);
  Object.assign($("graph"), { hidden: !isDrawn, className: "" });
}

async function download() {
  try {
    const href = URL.createObjectURL(await (await request("download", chosen())).blob());
    element("a", [], { href, download: "recognizer.wfst" }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
    say("verdict", "✓ Use it with: wfst-asr listen --graph recognizer.wfst", "good");
  } catch (error) {
    say("verdict", error.message, "bad");
  }
}
