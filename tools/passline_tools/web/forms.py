"""What a browser or a program sends."""

import re
from typing import Annotated, Any

import fastapi
from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from passline_plugins.records.record import NAME_LENGTH, TEXT_LENGTH, Finding, Query

Short = Annotated[str, Field(max_length=NAME_LENGTH)]
Note = Annotated[str, Field(max_length=TEXT_LENGTH)]


class Filters(Query):
    """A misspelt filter is refused, since it would match everything."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_any(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value != ""}

    @field_validator("since", "until", mode="before")
    @classmethod
    def _no_bare_number(cls, given: object) -> object:
        """20280102 would be read as seconds since 1970."""
        if re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", str(given).strip()):
            raise ValueError("a bare number is not a time. Write it as 2027-01-31 or 2027-01-31T14:00")
        return given

    @property
    def query(self) -> Query:
        return Query(**self.model_dump(include=set(Query.model_fields)))


class Paging(Filters):
    limit: int = Field(default=50, ge=1, le=1000)
    after: str | None = Field(default=None, description="The `next` of the page before.")
    oldest_first: bool = False


class Charting(Filters):
    chart: str = ""


class Upload(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    photo: UploadFile
    recipe: Short = Field(default="", description="It can be left out if there is only one.")
    workpiece: Short = Field(default="", description="By default, the photo's name.")
    fixed_camera: bool = Field(
        default=False,
        description="The picture is from the station's own fixed camera. A recipe with a fixed scale takes no other.",
    )
    machine: Short = ""
    lot: Short = ""
    note: Note = ""


class NewReview(BaseModel):
    finding: Finding
    note: Note = ""


class NewLot(BaseModel):
    lot: Short = ""


Filtered = Annotated[Filters, fastapi.Query()]
Paged = Annotated[Paging, fastapi.Query()]
Uploaded = Annotated[Upload, fastapi.Form(media_type="multipart/form-data")]
