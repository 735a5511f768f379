"""Write api.md from the docstrings of the names that the manual shows. Run by `make docs`."""

import ast
import inspect
import pkgutil
import re
import textwrap
from contextlib import suppress
from pathlib import Path

DOCS = Path(__file__).parent
PAGE = DOCS / "api.md"
HEAD = "# API reference\n\nThe names that this manual shows. `make docs` writes it from the source."


def shown_paths():
    """What the manual imports or names in full, and what it mentions of those modules' exports."""
    pages = {DOCS.parent / "README.md", *DOCS.parent.glob("recipes/*/README.md")}
    pages |= {*DOCS.glob("*.md")} - {PAGE, DOCS / "architecture.md"}
    text = "".join(page.read_text("utf-8") for page in pages)
    packages = "|".join(found.name for found in pkgutil.iter_modules([DOCS.parent / "wfst_asr"]))
    paths = set(re.findall(r"`(wfst_asr(?:\.\w+)+)", text))
    for path in re.findall(rf"`((?:{packages})(?:\.\w+)+)", text):
        with suppress(AttributeError):  # Files and variables are named like packages too.
            pkgutil.resolve_name(f"wfst_asr.{path}")
            paths.add(f"wfst_asr.{path}")
    for module, names in re.findall(r"from (wfst_asr[\w.]*) import ([\w, ]+)", text):
        paths |= {module, *(f"{module}.{name.strip()}" for name in names.split(","))}
    words = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`.*?`", text))))
    for path in list(paths):
        exports = getattr(pkgutil.resolve_name(path), "__all__", ())
        paths |= {f"{path}.{name}" for name in exports if name in words or path == "wfst_asr"}
    return sorted(paths, key=lambda path: (path.count("."), path))


def call(name, node):
    """Signatures come from the source, because their `repr` differs between Pythons and numpys."""
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(node.args))
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    if any("property" in ast.unparse(decorator) for decorator in node.decorator_list):
        return name + returns.replace(" ->", ":")
    return f"{name}({arguments}){returns.removesuffix(' -> None')}"


def members(name, node, lines):
    for member in node.body:
        if isinstance(member, ast.AnnAssign) and not member.target.id.startswith("_"):
            yield ast.unparse(member), lines[member.end_lineno - 1].partition("  # ")[2]
        elif isinstance(member, ast.FunctionDef) and not re.match("_(?!_init__)", member.name):
            title = name if member.name == "__init__" else f".{member.name}"
            yield call(title, member), ast.get_docstring(member) or ""


def describe(name, value):
    yield f"### `{name}`"
    if not callable(value):
        yield f"A constant `{type(value).__name__}`."
        return
    source = textwrap.dedent(inspect.getsource(value))
    node = ast.parse(source).body[0]
    if isinstance(node, ast.FunctionDef):
        yield f"`{call(name, node)}`"
    yield ast.get_docstring(node)
    if isinstance(node, ast.ClassDef):
        items = (
            f"- `{code}`" + textwrap.indent(f"\n{text}", "  ").rstrip()
            for code, text in members(name, node, source.splitlines())
        )
        yield "\n".join(items)


def page():
    modules, seen = {}, set()
    for path in shown_paths():  # Shortest first, so a name is listed under its shortest path.
        module, _, name = path.rpartition(".")
        value = getattr(pkgutil.resolve_name(module), name, None) if module else None
        if not (value is None or inspect.ismodule(value) or id(value) in seen or "__" in name):
            seen.add(id(value))
            modules.setdefault(module, []).extend(describe(name, value))
    parts = [part for module in sorted(modules) for part in (f"## `{module}`", *modules[module])]
    return "\n\n".join(filter(None, [HEAD, *parts])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
