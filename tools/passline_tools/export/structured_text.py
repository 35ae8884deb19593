"""Structured Text for TwinCAT 3."""

from importlib.resources import files

from passline import MAGIC, MAX_ID, PLC_BLOCK, PUBLISHED_AT, VISION_BLOCK, PlcBlock, State, VisionHead

from .tables import words


def variable_list() -> str:
    return _fill("Passline.gvl.st.in", {})


def function_block(timeout_ms: int) -> str:
    places = [
        f"    {prefix}{name} : INT := {index}; // {holds}"
        for prefix, block in (("P_", PlcBlock), ("V_", VisionHead))
        for index, (name, holds) in enumerate(words(block))
    ]
    return _fill("FB_Passline.st.in", {"places": "\n".join(places), "timeout": timeout_ms})


def _fill(template: str, values: dict[str, object]) -> str:
    return (
        files(__package__)
        .joinpath(template)
        .read_text("utf-8")
        .format(
            plc_last=len(PLC_BLOCK) - 1,
            vision_last=len(VISION_BLOCK) - 1,
            measurements=len(PUBLISHED_AT),
            first_measurement=PUBLISHED_AT.start - VISION_BLOCK.start,
            magic=MAGIC,
            max_id=MAX_ID,
            offer=int(State.OFFER),
            run=int(State.RUN),
            **values,
        )
    )
