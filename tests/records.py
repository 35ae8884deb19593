"""Records for tests, and stations that keep them."""

from datetime import datetime, timedelta, timezone

from passline import load_recipe
from passline_plugins.records.record import Record, Setup, new_id
from support import DISC, write

START = datetime(2027, 1, 4, 6, tzinfo=timezone.utc)
SETUP = Setup.of(load_recipe(DISC / "recipe.yaml"), "")
AWKWARD = '=1+1 <img src=x onerror="alert(1)"> 刮研 Łódź é #x $a$ \' OR 1=1 --'


def record(minutes=0, diameter=40.0, **fields):
    time = START + timedelta(minutes=minutes)
    usual = {"station": "line-1", "recipe": "disc", "part": "1", "verdict": "PASS", "setup": SETUP}
    measurements = {"diameter": {"value": [diameter], "unit": "mm"}}
    return Record(**{"id": new_id(time.timestamp()), "time": time, "measurements": measurements} | usual | fields)


def disc_station(records="", camera="", rest=""):
    """The disc example in the current folder, with records."""
    write("disc.yaml", (DISC / "recipe.yaml").read_text())
    devices = f"devices: {{top: {{folder: {{path: '{DISC}/samples', {camera}}}}}}}"
    return write(
        "station.yaml", f"station: 1\n{devices}\nrecords: {{path: records, station: line-1, {records}}}\n{rest}"
    )
