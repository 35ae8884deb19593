"""`inspect steps`"""

import sys
import textwrap
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

import typer

from passline import Step, catalogue, find

PREFACE = """\
# Step reference

This page is made from the steps' docstrings and signatures, by `make docs`. [Steps](steps.md) explains their use."""
WORDS = {"string": "text", "boolean": "true or false", "integer": "whole number", "array": "list", "object": "mapping"}


class Setting(NamedTuple):
    name: str
    takes: str
    default: str


def steps(
    name: Annotated[str | None, typer.Argument(help="The step to explain in full.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Explain in full, as a page of a manual.")] = False,
) -> None:
    """List the installed steps, or explain one."""
    functions, failures = ({name: find(name, Step)}, []) if name else catalogue(Step)
    found = {known: Step.of(function) for known, function in functions.items()}
    if markdown:
        print(as_markdown(found))
    elif name:
        print(_explained(name, found[name]))
    else:
        for known, step in found.items():
            print(known.ljust(max(map(len, found)) + 1), step.help.partition("\n")[0])
    for failure in failures:
        print(failure, file=sys.stderr)


def as_markdown(found: Mapping[str, Step]) -> str:
    paragraphs = [PREFACE, " · ".join(f"[`{name}`](#{name.replace('.', '')})" for name in found)]
    for name, step in found.items():
        paragraphs += [f"## {name}", f"`{_signature(name, step)}`", step.help]
        if rows := [f"| `{each.name}` | {each.takes} | {each.default} |" for each in _settings(step)]:
            paragraphs.append("\n".join(["| Setting | Takes | Default |", "|---|---|---|", *rows]))
    return "\n\n".join(filter(None, paragraphs))


def _explained(name: str, step: Step) -> str:
    settings = "\n".join(
        f"{key}: {takes} ({'default ' * (default not in ('required', 'optional'))}{default})"
        for key, takes, default in _settings(step)
    )
    return f"{_signature(name, step)}\n\n" + textwrap.indent(f"{step.help}\n\n{settings}".strip(), "  ")


def _signature(name: str, step: Step) -> str:
    ports = ", ".join(f"{port.name}: {port.wanted}{' (optional)' * port.optional}" for port in step.ports)
    return f"{name}({ports}) -> {step.result}"


def _settings(step: Step) -> Iterator[Setting]:
    if step.strobes:
        yield Setting(step.ports[0].name, "list of the station's lights", "required")
        yield Setting("camera", "text", "optional")
    schema = step.settings.model_json_schema()
    named = {f"#/$defs/{name}": shape for name, shape in schema.get("$defs", {}).items()}
    for key, field in step.settings.model_fields.items():
        default = "required" if field.is_required() else "optional" if field.default is None else _typed(field.default)
        yield Setting(key, _shape(schema["properties"][key], named), default)


def _typed(value: object) -> str:
    """As a recipe would have it."""
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_typed, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _shape(schema: dict[str, Any], named: Mapping[str, Any]) -> str:
    schema = named.get(schema.get("$ref", ""), schema)
    if "anyOf" in schema:
        return " or ".join(_shape(choice, named) for choice in schema["anyOf"] if choice.get("type") != "null")
    if "enum" in schema:
        return " or ".join(map(str, schema["enum"]))
    if "examples" in schema:
        return f"like {schema['examples'][0]}"
    if "prefixItems" in schema:
        return f"[{', '.join(_shape(item, named) for item in schema['prefixItems'])}]"
    if schema.get("items"):
        return f"list, each {_shape(schema['items'], named)}"
    kind: str = schema.get("type", "object")
    return WORDS.get(kind, kind)
