"""Semantic Interpretation for Speech Recognition 1.0: the value of each rule that matched.

Literals and default values are worked out here. Only rules with script tags go to the engine.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from wfst_asr.errors import GrammarError
from wfst_asr.grammar import tree
from wfst_asr.grammar.derivation import OPEN, WORD, Dictated, Step, as_written

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_CONTROLS = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True))
_LONE_NAME = re.compile(r"\s*([A-Za-z_]\w*)\s*", re.ASCII)

# Runs the jobs in order. `__match()` in a job's code shows it the next rule that it referred to.
_RUNNER = """(function ({tokens, headers, jobs}) {
  const scopes = [], results = [], stringify = JSON.stringify;
  const span = (start, end) => ({get text() { return tokens.slice(start, end).join(" "); }});
  try {
    for (const [scope, code, start, end, children] of jobs) {
      scopes[scope] ??= Function(headers[scope] + "\\n;return __code => eval(__code);")();
      let next = 0, value, text;
      const current = span(start, end);
      const rules = {latest: () => value}, meta = {latest: () => text, current: () => current};
      const match = () => {
        const [name, from, to, job, constant] = children[next++];
        value = job === null ? constant : results[job];
        text = span(from, to);
        if (name !== null) { rules[name] = value; meta[name] = text; }
      };
      const source = "(function (rules, meta, __match) { var out = {};" + code + "return out; })";
      results.push(scopes[scope](source)(rules, meta, match));
    }
    return stringify({results: results.length, value: results[%d]});
  } catch (error) {
    return stringify({results: results.length, error: String(error ?? "out of memory")});
  }
})"""


class _Result(NamedTuple):
    """A rule's value: that of a job for the engine, or else a constant."""

    job: int | None
    constant: Any = None


@dataclass
class _Application:
    """One use of a rule. `code` holds its script tags, with None where a rule matched."""

    rule: tree.Rule
    start: int
    code: list[str | None] = field(default_factory=list)
    children: list[tuple[str | None, int, int, int | None, Any]] = field(default_factory=list)
    assigned: _Result | None = None
    latest: _Result | None = None  # Of the rules that it referred to.


def evaluate(steps: list[Step], rules: Mapping[str, tree.Rule]) -> Any:
    """The value of the rule whose steps these are."""
    tokens: list[str] = []
    stack: list[_Application] = []
    jobs: list[tuple[tree.Reference, _Application, int]] = []
    for (_, before), (kind, item) in pairwise([steps[0], *steps]):
        if kind == WORD:
            tokens.append(as_written(item))
            if type(item) is Dictated:
                _add_free_word(stack[-1], tokens, goes_on=type(before) is Dictated)
        elif kind == OPEN:
            if type(item) is tree.Reference:
                stack.append(_Application(rules[item.name], len(tokens)))
        elif type(item) is tree.Valued:
            stack[-1].assigned = _Result(None, item.value)
        elif type(item) is tree.Tagged:
            semantics = stack[-1].rule.semantics
            if semantics is not None and semantics.format == "script":
                stack[-1].code.append(item.tag)
            else:
                stack[-1].assigned = _Result(None, _literal(item.tag))
        else:
            done = stack.pop()
            if any(tag is not None for tag in done.code):
                result = _Result(len(jobs))
                jobs.append((item, done, len(tokens)))
            elif done.assigned:
                result = done.assigned
            elif done.latest:
                result = done.latest
            else:
                result = _Result(None, " ".join(tokens[done.start :]))
            if stack:
                stack[-1].latest = result
                stack[-1].code.append(None)
                stack[-1].children.append((_variable(item), done.start, len(tokens), *result))
    return result.constant if result.job is None else _run(tokens, jobs, result.job)


def _add_free_word(application: _Application, tokens: list[str], goes_on: bool) -> None:
    """To scripts, a run of them is a rule DICTATION whose value is its words."""
    first = application.children.pop()[1] if goes_on else len(tokens) - 1
    application.code += [] if goes_on else [None]
    application.children.append(("DICTATION", first, len(tokens), None, " ".join(tokens[first:])))


def _variable(reference: tree.Reference) -> str | None:
    """The name under `rules`. A reference to another file's root has none."""
    written = reference.written or reference.name
    return (written[:-1].partition("#")[2] or None) if written.startswith("<") else written


def _literal(tag: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        code = found[1] or found[2]
        return chr(int(code, 16)) if code else _CONTROLS.get(found[3], found[3])

    # Escapes are UTF-16 code units, so two may make one character.
    text = _ESCAPE.sub(unescape, tag.strip())
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _code(parts: list[str | None]) -> str:
    """One function body, so that a rule's tags share their variables."""
    counts = Counter(parts)
    statements = []
    for tag in parts:
        if tag is None:
            statements.append("__match();")
        elif lone := _LONE_NAME.fullmatch(tag):
            # As a script it could do nothing but fail, so it is meant as a literal.
            statements.append(f'if (typeof {lone[1]} === "undefined") out = "{lone[1]}";')
        else:  # A block lets a repeated tag declare its `let` again.
            statements.append(f"{{{tag}\n}}" if counts[tag] > 1 else f"{tag}\n;")
    return "".join(statements)


def _run(
    tokens: list[str], jobs: list[tuple[tree.Reference, _Application, int]], wanted: int
) -> Any:
    from wfst_asr.grammar.semantics import engine

    used = dict.fromkeys(job.rule.semantics for _, job, _ in jobs)
    scopes = {semantics: number for number, semantics in enumerate(used)}
    argument = {
        "tokens": tokens,
        "headers": [semantics and semantics.header for semantics in used],
        "jobs": [
            (scopes[job.rule.semantics], _code(job.code), job.start, end, job.children)
            for _, job, end in jobs
        ],
    }
    try:
        answer = engine.call(_RUNNER % wanted, argument)
    except GrammarError as error:
        error.path = jobs[wanted][1].rule.path
        raise
    if "error" in answer:
        reference, job, _ = jobs[min(answer["results"], wanted)]
        raise GrammarError(
            f"a script of ${reference.name} failed: {answer['error']!s:.300}",
            job.rule.path,
            job.rule.line,
        )
    return answer.get("value")
