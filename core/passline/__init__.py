"""Passline's public API: values, steps, devices, recipes and the engine that runs them."""

from ._engine import Engine
from ._errors import InspectionError, SetupError
from ._frames import Frame, LostFrame, read_frame
from ._grid import Array, Box, Grid
from ._inspection import ErrorCode, Inspection, Measurement, Verdict
from ._line import Line
from ._model import Model, ModelInfo
from ._plan import Action, Call, ForEach
from ._plugins import catalogue, find, hook
from ._publish import Publisher
from ._rasters import Image, Mask
from ._recipe import Recipe, load_recipe
from ._regions import Region, Regions
from ._registers import PLC_BLOCK, PUBLISHED_AT, VISION_BLOCK, Outcome
from ._resources import Camera, Device, Plc, Resource
from ._runtime import Precision, Runtime
from ._schema import recipe_schema, station_schema
from ._settings import Label, Settings
from ._station import Station, load_station
from ._step import Step, step
from ._units import (
    ROUNDING,
    Angle,
    Area,
    Duration,
    Length,
    Positive,
    Quantity,
    Ratio,
    Scale,
    deg,
    mm,
    mm2,
    ms,
    percent,
    px,
    px2,
)

__all__ = [
    "PLC_BLOCK",
    "PUBLISHED_AT",
    "ROUNDING",
    "VISION_BLOCK",
    "Action",
    "Angle",
    "Area",
    "Array",
    "Box",
    "Call",
    "Camera",
    "Device",
    "Duration",
    "Engine",
    "ErrorCode",
    "ForEach",
    "Frame",
    "Grid",
    "Image",
    "Inspection",
    "InspectionError",
    "Label",
    "Length",
    "Line",
    "LostFrame",
    "Mask",
    "Measurement",
    "Model",
    "ModelInfo",
    "Outcome",
    "Plc",
    "Positive",
    "Precision",
    "Publisher",
    "Quantity",
    "Ratio",
    "Recipe",
    "Region",
    "Regions",
    "Resource",
    "Runtime",
    "Scale",
    "Settings",
    "SetupError",
    "Station",
    "Step",
    "Verdict",
    "catalogue",
    "deg",
    "find",
    "hook",
    "load_recipe",
    "load_station",
    "mm",
    "mm2",
    "ms",
    "percent",
    "px",
    "px2",
    "read_frame",
    "recipe_schema",
    "station_schema",
    "step",
]
