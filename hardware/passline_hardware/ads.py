"""A Beckhoff controller over ADS, through pyads."""

import ctypes
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from passline import PLC_BLOCK, VISION_BLOCK, Io, Plc, SetupError, Time, ms

SYMBOL_VERSION = 0xF008
RUN = 5
VARIABLE = re.compile(r"\.?[A-Za-z_][\w.\[\],^-]*", re.ASCII)
NO_ANSWER = "it does not answer. If this lasts, the controller has no route back to this box: add one for NetId {local}"
CAUSES = {
    6: "nothing runs on AMS port {port}. TwinCAT 3's first PLC is on 851; is TwinCAT in Run mode?",
    7: "it does not know the NetId {net_id}. Check `net_id`",
    1797: "{subject} has another size in the PLC. Declare it as `inspect plc export` does",
    1808: "the PLC has no variable {subject}. Add what `inspect plc export` writes, and activate the configuration",
}


def _net_id(text: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+){5}", text, re.ASCII) or max(map(int, text.split("."))) > 255:
        raise ValueError(f"'{text}' is not an AMS NetId, which has six numbers, as in 192.168.0.10.1.1")
    return text


NetId = Annotated[str, AfterValidator(_net_id)]


class Ads(Plc, Io):
    """Polls two arrays by handle. Its points are the names of BOOL and INT variables."""

    net_id: NetId = Field(description="The controller's AMS NetId.")
    host: str | None = Field(default=None, description="Its address, if that is not the start of its NetId.")
    port: int = Field(default=851, ge=1, le=65535, description="The AMS port of the PLC runtime.")
    tcp_port: int = Field(default=48898, ge=1, le=65535)
    local_net_id: NetId | None = Field(default=None, description="This box's NetId, if not its address and `.1.1`.")
    plc_block: str = Field(default="Passline.PlcBlock", description="The ARRAY[0..7] OF INT that the PLC writes.")
    vision_block: str = Field(default="Passline.VisionBlock", description="The ARRAY[0..48] OF INT that it reads.")
    timeout: Time = Field(default=ms(300), description="How long an answer may take.")

    @property
    def address(self) -> tuple[str, int]:
        return self.host or self.net_id.rsplit(".", 2)[0], self.tcp_port

    @property
    def where(self) -> str:
        return "the ADS controller at {} port {}".format(*self.address)

    @contextmanager
    def open(self) -> Iterator[None]:
        """A new connection each time, since pyads neither reconnects nor forgets an address."""
        import pyads

        _silence(pyads)
        ip_address, own_address = self._reach()
        self._local = self.local_net_id or f"{own_address}.1.1"
        pyads.set_local_address(self._local)
        self._handles: dict[str, int] = {}
        with closing(pyads.Connection(self.net_id, self.port, f"{ip_address}:{self.tcp_port}")) as self._plc:
            with self._explained("the connection"):
                self._plc.open()
                self._plc.set_timeout(max(1, round(self.timeout.to("ms"))))
                if self._plc.read_state()[0] != RUN:
                    raise ConnectionError("the PLC is not running. Start it")
            self._version = self._symbol_version()
            try:
                yield
            finally:
                with suppress(pyads.ADSError, ConnectionError):  # the controller has only so many handles
                    self._release()

    def read(self) -> Sequence[int]:
        """Not checked against the symbol version, for speed: Magic tells if these are another variable's words."""
        words: list[int] = self._read(self.plc_block, ctypes.c_uint16 * len(PLC_BLOCK))
        return words

    def write(self, words: Sequence[int]) -> None:
        self._write(self.vision_block, words, ctypes.c_uint16 * len(VISION_BLOCK))

    def probe(self) -> None:
        self._read(self.vision_block, ctypes.c_uint16 * len(VISION_BLOCK))

    def point(self, name: str, *, output: bool) -> str:
        if not VARIABLE.fullmatch(name):
            raise SetupError(f"'{name}' is not the name of a PLC variable, such as Main.LeftLamp")
        return name.lower()

    def get(self, point: str) -> int:
        self._follow_online_change()
        return int(self._read(point, ctypes.c_bool))

    def set(self, point: str, value: bool | int) -> None:
        self._write(point, value, ctypes.c_bool if isinstance(value, bool) else ctypes.c_uint16)

    def _read(self, name: str, kind: Any) -> Any:
        with self._explained(name):
            return self._plc.read_by_name(name, kind, handle=self._handle(name))

    def _write(self, name: str, value: Any, kind: Any) -> None:
        self._follow_online_change()
        with self._explained(name):
            self._plc.write_by_name(name, value, kind, handle=self._handle(name))

    def _handle(self, name: str) -> int:
        if name not in self._handles:
            self._handles[name] = self._plc.get_handle(name)
        return self._handles[name]

    def _follow_online_change(self) -> None:
        """After a change to the program, an old handle may lead to another variable."""
        if self._symbol_version() != self._version:
            self._handles.clear()  # releasing them could free what is now another client's
            raise ConnectionError("the PLC program has changed")

    def _symbol_version(self) -> int:
        with self._explained("the symbol version"):
            return int(self._plc.read(SYMBOL_VERSION, 0, ctypes.c_uint8))

    def _release(self) -> None:
        if self._handles:  # a read does not notice a change
            self._follow_online_change()
        while self._handles:
            self._plc.release_handle(self._handles.popitem()[1])

    def _reach(self) -> tuple[str, str]:
        """Both ends' addresses. pyads would wait minutes for a controller that is switched off, and not say why."""
        try:
            with socket.socket() as probe:
                probe.settimeout(max(1, self.timeout.to("s")))
                probe.connect(self.address)
                return probe.getpeername()[0], probe.getsockname()[0]
        except OSError as error:
            cause = error.strerror or error
            raise ConnectionError(f"cannot connect: {cause}. Check its power, the cable and its firewall") from None

    @contextmanager
    def _explained(self, subject: str) -> Iterator[None]:
        import pyads

        try:
            yield
        except RuntimeError:  # too few bytes came
            raise ConnectionError(CAUSES[1797].format(subject=subject)) from None
        except pyads.ADSError as error:
            code = getattr(error, "err_code", -1)
            if code in (1809, 1812):
                self._handles.clear()
                raise ConnectionError("the PLC program has changed") from None
            cause = NO_ANSWER if code in (1861, -1) else CAUSES.get(code, "{subject}: {error}")
            facts = {"local": self._local, "port": self.port, "net_id": self.net_id}
            raise ConnectionError(cause.format(subject=subject, error=error.msg.strip(), **facts)) from None


def _silence(pyads: Any) -> None:
    """Beckhoff's library writes a line to standard error at each attempt to connect, and pyads has no switch for it."""
    with suppress(ValueError):  # another build, which is merely noisy
        ctypes.c_size_t.in_dll(pyads.pyads_ex._adsDLL, "_ZN6Logger8logLevelE").value = 4
