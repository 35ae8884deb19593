"""JSON Schemas of the file formats, for an editor to complete and check them."""

from typing import Any

from pydantic import BaseModel

from ._plugins import catalogue
from ._recipe import CodedRule, RecipeFile
from ._resources import Device
from ._station_file import StationFile
from ._step import Step

Schema = dict[str, Any]
_TEXT = {"type": "string"}


def recipe_schema() -> Schema:
    """The schema of a recipe, with every installed step."""
    definitions: Schema = {}
    steps: Schema = {}
    schema = _embed(RecipeFile, definitions)
    for name, function in catalogue(Step)[0].items():
        step = Step.of(function)
        steps[name] = _embed(step.settings, definitions) | {"description": step.help}
        steps[name]["properties"] |= {
            "as": _TEXT | {"description": "A name for the result."},
            **{port.name: _TEXT | {"description": f"Which {port.wanted} to take."} for port in step.ports},
        }
        if step.strobes:
            steps[name]["properties"] |= {step.ports[0].name: {"type": "array", "items": _TEXT}, "camera": _TEXT}
    step_list = {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/step"}}
    each = _object({"each": {"type": ["string", "array"], "items": _TEXT}, "do": step_list})
    definitions["step"] = {"anyOf": [*_named(steps), each | {"required": ["each", "do"]}]}
    rules = {"type": "array", "items": {"anyOf": [_TEXT, _embed(CodedRule, definitions)]}}

    properties = schema["properties"]
    for key, shape in (("steps", step_list), ("require", rules), ("warn", rules)):
        properties[key] = shape | {"description": properties[key]["description"]}
    properties["extends"] = _TEXT | {"description": "The recipe of which this is a variant."}
    properties["set"] = {"type": "object", "description": "Changes, written as step.setting: value."}
    schema["anyOf"] = [{"required": schema.pop("required")}, {"required": ["extends"]}]
    return _document(schema, definitions)


def station_schema() -> Schema:
    """The schema of a station file, with every installed device."""
    definitions: Schema = {}
    schema = _embed(StationFile, definitions)
    devices = {name: _embed(device, definitions) for name, device in catalogue(Device)[0].items()}
    schema["properties"]["devices"]["additionalProperties"] = {"anyOf": _named(devices)}
    return _document(schema, definitions)


def _embed(model: type[BaseModel], definitions: Schema) -> Schema:
    schema = model.model_json_schema()
    definitions |= schema.pop("$defs", {})
    return schema


def _object(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _named(choices: Schema) -> list[Schema]:
    """`name` alone where no setting is required, or `name: {...}`."""
    bare = [name for name, settings in choices.items() if not settings.get("required")]
    return [{"enum": bare}, _object(choices) | {"minProperties": 1, "maxProperties": 1}]


def _document(schema: Schema, definitions: Schema) -> Schema:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "$defs": definitions}
