"""The PLC's half of the handshake, written from the station's own definition of it."""

from collections.abc import Mapping

from passline import PLC_BLOCK, VISION_BLOCK, Recipe, Station

from .structured_text import function_block, variable_list
from .tables import codes_table, register_table


def plc_files(station: Station, recipes: Mapping[int, Recipe]) -> dict[str, bytes]:
    """The contents by file name. A Modbus client's blocks may lie elsewhere than a server's."""
    plc = station.devices[station.link.device] if station.link else None
    starts = [
        start if isinstance(start := getattr(plc, key, None), int) else block.start
        for key, block in (("plc_block", PLC_BLOCK), ("vision_block", VISION_BLOCK))
    ]
    timeout = round(station.link.timeout.to("ms")) if station.link else 500
    return {
        "registers.csv": register_table(*starts, recipes=recipes).encode("utf-8-sig"),
        "codes.csv": codes_table(recipes).encode("utf-8-sig"),
        "Passline.gvl.st": variable_list().encode(),
        "FB_Passline.st": function_block(timeout).encode(),
    }
