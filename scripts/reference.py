"""Write docs/api.md from the docstrings and signatures: `python scripts/reference.py`.

Annotations and docstrings are read from the source, since each Python and JAX prints them in its own way.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import jaxsim

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
MODULES = (jaxsim, jaxsim.draws, jaxsim.population, jaxsim.variants, jaxsim.plot)
WIDTH = 100
INTRODUCTION = """# API reference

Every public name, with its signature and docstring. `scripts/reference.py` writes this page, so change the
docstrings and run it again. The [glossary](glossary.md) explains the terms, and `jaxsim COMMAND --help` the
command line."""


def page() -> str:
    parts = [INTRODUCTION, *map(index, MODULES)]
    for module in MODULES:
        parts += [f"## `{module.__name__}`", *prose(inspect.getdoc(module))]
        for name in names(module):
            parts += [f"### `{module.__name__}.{name}`", *entry(name, getattr(module, name))]
    return "\n\n".join(parts) + "\n"


def names(module: ModuleType) -> list[str]:
    """A name that the package itself exports is described only there."""
    return sorted(
        name
        for name in module.__all__
        if module is jaxsim or getattr(jaxsim, name, None) is not getattr(module, name)
    )


def index(module: ModuleType) -> str:
    anchor = module.__name__.replace(".", "")
    links = ", ".join(f"[`{name}`](#{anchor}{name.lower()})" for name in names(module))
    return f"**`{module.__name__}`:** {links}"


def entry(name: str, value: Any) -> Iterator[str]:
    if not callable(value):
        yield fenced("text", textwrap.fill(f"{name} = {value!r}", WIDTH, subsequent_indent="    "))
        return
    source = textwrap.dedent(inspect.getsource(value))
    node = ast.parse(source).body[0]
    if isinstance(node, ast.ClassDef):
        yield from describe_class(value, node, source.splitlines())
    else:
        yield fenced("text", signature(value, node))
        yield from prose(ast.get_docstring(node))


def describe_class(cls: type, node: ast.ClassDef, lines: list[str]) -> Iterator[str]:
    is_model = issubclass(cls, jaxsim.Model)
    fields = [
        field
        for field in node.body
        if isinstance(field, ast.AnnAssign) and "ClassVar" not in ast.unparse(field.annotation)
    ]
    methods = [method for method in node.body if isinstance(method, ast.FunctionDef)]
    bases = ", ".join(map(ast.unparse, [*node.bases, *node.keywords]))
    outline = [f"class {node.name}({bases})" if bases else f"class {node.name}"]
    if not is_model:  # as written, with the comment beside or above each
        for field in fields:
            first = field.lineno - 1
            while lines[first - 1].lstrip().startswith("#"):
                first -= 1
            outline += lines[first : field.end_lineno]
    yield fenced("text", "\n".join(outline))
    yield from prose(ast.get_docstring(node))
    if is_model and fields:
        yield field_table(cls, [field.target.id for field in fields])
    if described := [member(cls, method) for method in methods if is_documented(method)]:
        yield "\n".join(described)


def is_documented(method: ast.FunctionDef) -> bool:
    return not method.name.startswith("_") and bool(ast.get_docstring(method))


def field_table(model: type[jaxsim.Model], fields: list[str]) -> str:
    table = ["| Field | Default | Allowed | Meaning |", "|---|---|---|---|"]
    for name in fields:
        parameter, default = model.parameters()[name], getattr(model, name)
        shown = f"{default:.4g}" if isinstance(default, float) else repr(default)
        table.append(f"| `{name}` | `{shown}` | {parameter.allowed} | {parameter.meaning} |")
    return "\n".join(table)


def member(cls: type, method: ast.FunctionDef) -> str:
    value = getattr(cls, method.name)
    if isinstance(value, property):
        title = f"`{method.name}`"
    elif hasattr(value, "jaxsim_result"):
        title = f"Result `{method.name}`"
    else:
        parameters = inspect.signature(value).parameters.values()
        bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
        title = f"`{method.name}{inspect.Signature(bare)}`"
    first, *rest = prose(ast.get_docstring(method))
    return f"- {title}: " + textwrap.indent("\n\n".join([first, *rest]), "  ").lstrip()


class Verbatim(str):
    """An annotation that a signature prints without quotation marks."""

    def __repr__(self) -> str:
        return str(self)


def signature(function: Any, node: ast.FunctionDef) -> str:
    written = {
        argument.arg: Verbatim(ast.unparse(argument.annotation))
        for argument in ast.walk(node.args)
        if isinstance(argument, ast.arg)
    }
    parameters = [
        p.replace(annotation=written[p.name]) for p in inspect.signature(function).parameters.values()
    ]
    returned = Verbatim(ast.unparse(node.returns))
    text = f"{node.name}{inspect.Signature(parameters, return_annotation=returned)}"
    # Break lines only before a parameter.
    unbroken = re.sub(r"(?<!,) | (?!\*|\w+:)", "\0", text)
    return textwrap.fill(unbroken, WIDTH, subsequent_indent="    ", break_long_words=False).replace("\0", " ")


def prose(docstring: str | None) -> Iterator[str]:
    """Markdown for each paragraph of a docstring in Google's style."""
    for paragraph in docstring.split("\n\n") if docstring else []:
        heading, _, body = paragraph.partition("\n")
        if paragraph.startswith(">>>"):
            yield fenced("pycon", paragraph)
        elif heading == "Args:":
            yield re.sub(r"^(\w[\w, ]*):", r"- `\1`:", textwrap.dedent(body), flags=re.M)
        elif heading in ("Returns:", "Raises:"):
            yield f"**{heading}** {textwrap.dedent(body)}"
        else:
            yield paragraph


def fenced(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
