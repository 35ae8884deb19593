"""What a station file says about its records, and whose pictures go into them. The plugin `records` keeps them."""

import socket
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, field_validator

from ._inspection import Inspection
from ._settings import Settings
from ._units import ROUNDING, Ratio, percent


def _address(*schemes: str) -> AfterValidator:
    def check(text: str) -> str:
        try:
            parts = urlsplit(text)
            usable = parts.scheme in schemes and parts.port != 0 and text.count("@") < 2
        except ValueError:
            usable = False
        if not usable:  # the text is not repeated, since it may hold a password
            raise ValueError(f"write it as {schemes[0]}://USER:PASSWORD@HOST:PORT/NAME, with %40 for an @ in those")
        return text

    return AfterValidator(check)


def _with_unit(size: object) -> object:
    if isinstance(size, int | float) and size:
        raise ValueError(f"{size} needs a unit, as in '{size} GB'")
    return size


class RecordSettings(Settings):
    """Where each part's record goes."""

    path: Path = Field(description="The folder of this station's own store.")
    station: str = Field(
        default_factory=socket.gethostname,
        pattern=r"^\w[\w .-]{0,63}$",
        description="This station's name in the records. By default, the host name.",
    )
    url: Annotated[str, _address("postgresql", "postgres", "postgresql+psycopg")] | None = Field(
        default=None, repr=False, description="A PostgreSQL database to which the records are copied."
    )
    mqtt: Annotated[str, _address("mqtt", "mqtts")] | None = Field(
        default=None, repr=False, description="A broker and a topic to which the records are published."
    )
    quota: Annotated[ByteSize, BeforeValidator(_with_unit)] = Field(
        default=ByteSize(10**10), description="The room for this station's pictures. The oldest go first."
    )
    passes: Ratio = Field(default=percent(1), description="The share of plain passes whose pictures are kept.")
    shifts: list[Annotated[str, Field(pattern=r"^([01]?\d|2[0-3]):[0-5]\d$")]] = Field(
        default=["06:00", "14:00", "22:00"], min_length=1, description="When the shifts start, in the box's time zone."
    )

    @field_validator("mqtt")
    @classmethod
    def _is_one_topic(cls, url: str | None) -> str | None:
        if url and ("#" in url or "+" in urlsplit(url).path):
            raise ValueError("a topic cannot hold a wildcard. In a password, write # as %23")
        return url

    @field_validator("passes")
    @classmethod
    def _is_a_share(cls, share: Ratio) -> Ratio:
        if not 0 <= share.value <= 100:
            raise ValueError("a share is from 0 % to 100 %")
        return share


class Sampler:
    """Picks the parts whose pictures are kept: every reject and marginal part, and an even share of the rest."""

    def __init__(self, share: Ratio) -> None:
        self._share = share.value
        self._credit = 100.0 if self._share else 0.0

    def keeps(self, inspection: Inspection, *, has_pictures: bool = True) -> bool:
        """A pass that came without pictures leaves its turn to the next."""
        if not inspection.is_plain:
            return has_pictures
        due = has_pictures and self._credit >= 100 - ROUNDING
        self._credit += self._share - 100 * due
        return due
