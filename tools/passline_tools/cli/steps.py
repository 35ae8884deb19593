"""`inspect steps`"""

import sys
import textwrap
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from passline import Step, catalogue, find


def steps(name: Annotated[str | None, typer.Argument(help="The step to explain in full.")] = None) -> None:
    """List the installed steps, or explain one."""
    if name:
        print(*explain(name, Step.of(find(name, Step))), sep="\n")
        return
    functions, failures = catalogue(Step)
    width = max(map(len, functions))
    for known, function in functions.items():
        summary = Step.of(function).help.partition("\n")[0]
        print(f"{known:{width}}  {summary}")
    for failure in failures:
        print(failure, file=sys.stderr)


def explain(name: str, step: Step) -> Iterator[str]:
    ports = ", ".join(f"{port.name}: {port.wanted}{' (optional)' * port.optional}" for port in step.ports)
    yield f"{name}({ports}) -> {step.result}\n"
    yield textwrap.indent(step.help, "  ")
    schema = step.settings.model_json_schema()
    named = {f"#/$defs/{name}": shape for name, shape in schema.get("$defs", {}).items()}
    shapes = {key: named.get(shape.get("$ref"), shape) for key, shape in schema["properties"].items()}
    if step.strobes:
        yield f"\n  {step.ports[0].name}: list of the station's lights (required)\n  camera: text (optional)"
    elif shapes:
        yield ""
    for key, field in step.settings.model_fields.items():
        default = str(field.default).lower() if isinstance(field.default, bool) else field.default
        need = "required" if field.is_required() else "optional" if default is None else f"default {default}"
        yield f"  {key}: {_shape(shapes[key])} ({need})"


def _shape(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_shape(choice) for choice in schema["anyOf"] if choice.get("type") != "null")
    if "enum" in schema:
        return " or ".join(map(str, schema["enum"]))
    if "examples" in schema:
        return f"like {schema['examples'][0]}"
    words = {
        "string": "text",
        "boolean": "true or false",
        "integer": "whole number",
        "array": "list",
        "object": "settings",
    }
    kind: str = schema.get("type", "settings")
    return words.get(kind, kind)
