"""Passline's public API: values, steps, devices, recipes and the engine that runs them."""

from ._calibration import Calibration, Lens
from ._claims import InUse, claim
from ._conveying import Conveying
from ._engine import Engine
from ._errors import InspectionError, SetupError, describe
from ._frames import MAX_PIXELS, Frame, LostFrame, decode_frame, read_frame, silence_opencv
from ._grid import Array, Box, Grid
from ._handshake import Handshake, Part
from ._inspection import ErrorCode, Inspection, Measurement, Verdict
from ._line import Line
from ._marks import DRAWN, Figure, HeatMask
from ._model import Model, ModelInfo
from ._plan import Action, Call, ForEach, Shot
from ._plugins import catalogue, find, hook
from ._processes import start_process
from ._profile import Spent
from ._publish import Publisher
from ._rasters import Image, Mask, SoftMask
from ._recipe import Recipe, load_recipe, load_start
from ._records import RecordSettings, Sampler
from ._regions import Region, Regions
from ._registers import (
    MAGIC,
    MAX_ID,
    PLC_BLOCK,
    PUBLISHED_AT,
    VISION_BLOCK,
    Fault,
    Outcome,
    PlcBlock,
    State,
    VisionHead,
    next_id,
)
from ._resources import Belt, Camera, Device, Input, Io, Light, Output, Plc, Resource, Time, Wired
from ._runtime import Accelerated, Computation, Precision, Runtime, choose_runtime, runs_on_gpu
from ._schema import recipe_schema, station_schema
from ._settings import Label, NamedByPath, Settings
from ._station import Station
from ._station_file import load_station
from ._step import Step, step
from ._text import folded, read_bytes, read_text
from ._tracked import Tracked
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
from ._views import Views
from ._yaml import read_yaml

__all__ = [
    "DRAWN",
    "MAGIC",
    "MAX_ID",
    "MAX_PIXELS",
    "PLC_BLOCK",
    "PUBLISHED_AT",
    "ROUNDING",
    "VISION_BLOCK",
    "Accelerated",
    "Action",
    "Angle",
    "Area",
    "Array",
    "Belt",
    "Box",
    "Calibration",
    "Call",
    "Camera",
    "Computation",
    "Conveying",
    "Device",
    "Duration",
    "Engine",
    "ErrorCode",
    "Fault",
    "Figure",
    "ForEach",
    "Frame",
    "Grid",
    "Handshake",
    "HeatMask",
    "Image",
    "InUse",
    "Input",
    "Inspection",
    "InspectionError",
    "Io",
    "Label",
    "Length",
    "Lens",
    "Light",
    "Line",
    "LostFrame",
    "Mask",
    "Measurement",
    "Model",
    "ModelInfo",
    "NamedByPath",
    "Outcome",
    "Output",
    "Part",
    "Plc",
    "PlcBlock",
    "Positive",
    "Precision",
    "Publisher",
    "Quantity",
    "Ratio",
    "Recipe",
    "RecordSettings",
    "Region",
    "Regions",
    "Resource",
    "Runtime",
    "Sampler",
    "Scale",
    "Settings",
    "SetupError",
    "Shot",
    "SoftMask",
    "Spent",
    "State",
    "Station",
    "Step",
    "Time",
    "Tracked",
    "Verdict",
    "Views",
    "VisionHead",
    "Wired",
    "catalogue",
    "choose_runtime",
    "claim",
    "decode_frame",
    "deg",
    "describe",
    "find",
    "folded",
    "hook",
    "load_recipe",
    "load_start",
    "load_station",
    "mm",
    "mm2",
    "ms",
    "next_id",
    "percent",
    "px",
    "px2",
    "read_bytes",
    "read_frame",
    "read_text",
    "read_yaml",
    "recipe_schema",
    "runs_on_gpu",
    "silence_opencv",
    "start_process",
    "station_schema",
    "step",
]
