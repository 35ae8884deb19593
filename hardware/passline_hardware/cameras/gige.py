"""GigE Vision and USB3 Vision cameras of any maker, through Aravis."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from passline import Array, Camera, Frame, LostFrame, SetupError, Time, ms

INSTALL = (
    "apt install gir1.2-aravis-0.8 libgirepository1.0-dev libcairo2-dev, and in Passline's source folder: "
    "pip install '.[gige]'"
)
PIXEL_FORMAT = re.compile(r"(Mono|Bayer(?:RG|GR|GB|BG))(8|10|12|14|16)|(RGB|BGR)(8)(?:Packed)?")
CONVERSIONS = {
    "BayerRG": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG": cv2.COLOR_BayerBGGR2RGB,
    "BGR": cv2.COLOR_BGR2RGB,
}
BUFFERS = 4


class Gige(Camera):
    """Takes one frame for each trigger. Settings that are not given stay as they are in the camera."""

    serial: str | None = Field(default=None, description="The serial number. The camera is found by a broadcast.")
    address: str | None = Field(default=None, description="The IP address, to connect without a broadcast.")
    trigger: Literal["software", "hardware"] = "software"
    line: str = Field(default="Line1", description="The input that a hardware trigger is wired to.")
    exposure: Time | None = None
    gain: float | None = Field(default=None, description="In the camera's own unit, which is usually dB.")
    pixel_format: str | None = Field(default=None, description="Such as Mono8, Mono12, BayerRG8 or RGB8.")
    features: str = Field(default="", description="Other GenICam features, as in 'Width=1024 Height=768'.")
    timeout: Time = Field(default=ms(500), description="From arming to the whole frame.")

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        if not self.serial and not self.address:
            raise ValueError("give the camera's `serial` or `address`, so that it cannot be taken for another")
        return self

    @property
    def hardware_triggered(self) -> bool:
        return self.trigger == "hardware"

    @property
    def where(self) -> str:
        return f"the camera {self.serial or self.address}"

    @contextmanager
    def open(self) -> Iterator[None]:
        self._aravis, self._glib_error = _import_aravis()
        self._stream: Any = None
        self._out_of_step = False
        with self._explained("cannot be opened"):
            self._camera = self._aravis.Camera.new(self.address or self._find())
        try:
            with self._explained("refuses its settings"):
                self._configure()
                self._start_stream()
            yield
        finally:
            with suppress(self._glib_error):
                self._camera.stop_acquisition()
            self._stream = self._camera = None  # which gives up control of the camera

    def arm(self) -> None:
        with self._explained("does not answer"):
            # After a missing or an extra frame, another may be on its way. It cannot reach a new stream.
            if self._out_of_step or self._stream.get_n_buffers() != (BUFFERS, 0):
                self._start_stream()
            self._out_of_step, self._armed = True, time.time_ns()
            if not self.hardware_triggered:
                self._camera.software_trigger()

    def grab(self) -> Frame:
        buffer = self._stream.timeout_pop_buffer(round(1000 * self.timeout.to("ms")))
        if buffer is None:
            with self._explained("does not answer"):
                self._camera.get_payload()
            hint = f"Is the pulse wired to {self.line}?" if self.hardware_triggered else "Check the packet size."
            raise LostFrame(f"no frame came from {self.where} within {self.timeout}. {hint}")
        try:
            if (status := buffer.get_status()) != self._aravis.BufferStatus.SUCCESS:
                raise LostFrame(f"the frame is incomplete ({status.value_nick}). Check the cable and the network load")
            if self.hardware_triggered and buffer.get_system_timestamp() < self._armed + self._exposure_ns:
                raise LostFrame(
                    "the frame was exposed before the camera was armed. Is there noise on the trigger line?"
                )
            self._out_of_step = False
            return Frame(self._pixels(buffer), bits=self._bits)
        finally:
            self._stream.push_buffer(buffer)

    def _find(self) -> str:
        self._aravis.update_device_list()
        seen = {
            self._aravis.get_device_serial_nbr(index): str(self._aravis.get_device_id(index))
            for index in range(self._aravis.get_n_devices())
        }
        if self.serial not in seen:
            found = f"Found: {', '.join(sorted(seen))}" if seen else "None answers. Check power, cable and subnet"
            raise ConnectionError(f"there is no camera with the serial number {self.serial}. {found}")
        return seen[self.serial]

    def _configure(self) -> None:
        camera = self._camera
        if self.serial and self.address and (serial := camera.get_device_serial_number()) != self.serial:
            raise SetupError(f"the camera at {self.address} has the serial number {serial}, and not {self.serial}")
        camera.stop_acquisition()  # a killed station leaves it running
        camera.set_acquisition_mode(self._aravis.AcquisitionMode.CONTINUOUS)
        camera.set_trigger(source := self.line if self.hardware_triggered else "Software")
        if self.pixel_format:
            camera.set_pixel_format_from_string(self.pixel_format)
        if self.features:  # after `set_trigger`, which would put a TriggerActivation back to the rising edge
            camera.get_device().set_features_from_string(self.features)
        if self.exposure:
            self._set("exposure", 1000 * self.exposure.to("ms"), " µs", "exposure_time")
        if self.gain is not None:
            self._set("gain", self.gain, "", "gain")
        if (camera.get_string("TriggerMode"), camera.get_trigger_source()) != ("On", source):
            raise SetupError(f"{self.where} does not wait for a trigger from {source}. Check `features`")
        if not (layout := PIXEL_FORMAT.fullmatch(name := camera.get_pixel_format_as_string())):
            raise SetupError(f"{self.where} sends {name}. Choose an unpacked Mono, Bayer or RGB `pixel_format`")
        self._layout, self._bits = layout[1] or layout[3], int(layout[2] or layout[4])
        self._exposure_ns = 1000 * camera.get_exposure_time() if camera.is_exposure_time_available() else 0

    def _set(self, setting: str, value: float, unit: str, feature: str) -> None:
        """A camera may clip a value without a word, or let its automatic overrule it."""
        camera = self._camera
        low, high = getattr(camera, f"get_{feature}_bounds")()
        if not low <= value <= high:
            raise SetupError(f"{self.where} takes an {setting} of {low:g} to {high:g}{unit}, and not {value:g}{unit}")
        if getattr(camera, f"is_{setting}_auto_available")():
            getattr(camera, f"set_{feature}_auto")(self._aravis.Auto.OFF)
        getattr(camera, f"set_{feature}")(value)

    def _start_stream(self) -> None:
        self._camera.stop_acquisition()
        self._stream = None
        self._stream = self._camera.create_stream(None, None)
        if self._camera.is_gv_device():  # a buffer as large as a frame, if net.core.rmem_max allows
            self._stream.set_property("socket-buffer", self._aravis.GvStreamSocketBuffer.AUTO)
        for _ in range(BUFFERS):
            self._stream.push_buffer(self._aravis.Buffer.new_allocate(self._camera.get_payload()))
        self._camera.start_acquisition()
        self._out_of_step = False

    def _pixels(self, buffer: Any) -> Array:
        """`get_data` copies, so the camera cannot overwrite these."""
        height, width = buffer.get_image_height(), buffer.get_image_width()
        pixel = np.dtype(("<u2" if self._bits > 8 else "u1", (3,) if self._layout in ("RGB", "BGR") else ()))
        padding = buffer.get_image_padding()[0] if hasattr(buffer, "get_image_padding") else 0  # since Aravis 0.8.23
        rows = np.frombuffer(buffer.get_data(), np.uint8, height * (width * pixel.itemsize + padding)).reshape(
            height, -1
        )
        pixels = np.frombuffer(np.ascontiguousarray(rows[:, : width * pixel.itemsize]), (pixel, width))
        return cv2.cvtColor(pixels, CONVERSIONS[self._layout]) if self._layout in CONVERSIONS else pixels

    @contextmanager
    def _explained(self, failure: str) -> Iterator[None]:
        try:
            yield
        except self._glib_error as error:
            raise ConnectionError(f"{self.where} {failure}: {error.message}") from None


def _import_aravis() -> tuple[Any, Any]:
    try:
        import gi

        gi.require_version("Aravis", "0.8")
        from gi.repository import Aravis, GLib
    except (ImportError, ValueError):
        raise SetupError(f"GigE and USB3 Vision cameras need Aravis. Run: {INSTALL}") from None
    return Aravis, GLib.Error
