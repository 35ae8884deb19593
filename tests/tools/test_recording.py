"""A station that keeps records, and what may befall its disk, its database and its broker."""

import json
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import paho.mqtt.client as paho
import pytest

from passline import Engine, Fault, SetupError, State, load_recipe, load_station
from passline_plugins.records import forwarding
from passline_plugins.records.record import Query
from passline_plugins.records.store import Store
from passline_tools.recording.live import ask
from passline_tools.recording.lot import LotFile
from records import disc_station, record
from servers import Mosquitto
from stations import BAD, GOOD, Running, eventually, free_port, lay_out, polling
from support import BALL_SCREW, DISC, INSPECT, ROOT, inspect, needs, recipe_text, rows, write

FOLDER = Path("records")


@pytest.fixture
def store():
    with Store(FOLDER) as store:
        yield store


def endless(records="", every="20 ms"):
    disc_station(records, f"loop: true, every: {every}")
    Path("disc.yaml").rename("recipe.yaml")
    return Running()


def test_each_part_is_recorded_and_its_frames_give_the_same_result_again(store):
    disc_station("passes: 50 %")
    lines = rows(inspect("run", "disc.yaml", "--json", "--lot", " L 7 "))
    parts = list(store.each(Query(station="line-1", lot="L 7", recipe="disc")))
    assert [part.model_dump(include={"part", "verdict", "ms", "measurements"}) for part in parts] == [
        {key: line[key] for key in ("part", "verdict", "ms", "measurements")} for line in lines
    ]
    assert [part.part for part in parts if not part.has_pictures] == ["2-good.jpg"]
    assert (parts[3].marginal, parts[3].missed) == (True, ["every diameter in 39.85..40.15 mm"])
    assert (parts[4].cause, parts[4].code) == ("every roundness > 98 %", 3)
    assert parts[0].setup.recipe_sha256 == load_recipe(DISC / "recipe.yaml").sha256
    assert parts[0].setup.recipe_sha256 != load_recipe(DISC / "recipe.yaml", ["blobs.min_area=21 mm2"]).sha256
    with Engine(load_recipe("disc.yaml")) as engine:
        for part in parts[2:]:
            again = engine.inspect(store.frames(part.id)).as_json()
            assert again["measurements"] == part.model_dump()["measurements"]


def test_several_views_and_a_serial_number_are_recorded_and_the_manuals_example_replays_them(store, capsys):
    for view, pixels in ("left", GOOD), ("right", BAD):
        write(f"parts/a_{view}.png", pixels)
    steps = "strobe: {lights: [right, left]}, view: {light: left}, faulty.stamp, threshold: {keep: dark}, blobs, count"
    write("recipe.yaml", recipe_text(steps, "serial: stamp\nrequire: [count == 1, stamp like XY-*]"))
    write("stricter.yaml", "extends: recipe.yaml\nrequire: [count == 1]")
    write("station.yaml", "station: 1\nrecords: {path: records}")
    inspect("run", "recipe.yaml", "--station", "station.yaml", "--images", "parts")
    (part,) = store.search(Query(serial="AB-200"))
    assert (part.texts, part.cause) == ({"stamp": "AB-200"}, "stamp like XY-*")
    assert (store.frames(part.id)["right"].pixels == BAD).all()
    store.add_review(part.id, "disputed", "mia")
    exec((ROOT / "docs/records.md").read_text().split("```python")[1].split("```")[0], {})
    assert capsys.readouterr().out == "a FAIL PASS\n"


def test_the_model_the_runtime_and_an_error_are_recorded(store):
    write("parts/1.jpg", (DISC / "samples/1-good.jpg").read_bytes())
    write("parts/2.jpg", b"no picture")
    write("station.yaml", "station: 1\nruntime: onnxruntime\nprecision: f32\nrecords: {path: records}")
    assert inspect("run", BALL_SCREW, "--station", "station.yaml", "--images", "parts").returncode == 3
    judged, lost = store.each()
    (hashes,) = judged.setup.models.values()
    assert hashes["model.onnx"] in (BALL_SCREW / "model/model.yaml").read_text()
    assert (judged.setup.runtime, judged.recipe) == ("onnxruntime, f32", "ball-screw")
    assert (lost.verdict, lost.cause, lost.has_pictures) == ("ERROR", "no usable frame", False)


def test_behind_a_link_the_acknowledgement_is_recorded_and_a_full_disk_stops_no_verdict(store):
    port = free_port()
    lay_out(f"{{modbus_server: {{port: {port}}}}}", GOOD, BAD, link="deadline: 5 s", rest="records: {path: records}")
    with Running() as station, polling(port) as plc:
        plc.wait(state=State.RUN)
        assert [plc.judge(number).pass_id for number in (1, 2)] == [1, 0]
        eventually(lambda: store.count() == 2 and store.search()[0].has_pictures)
        live = ask(FOLDER)
        assert (live.state, live.latest.link_id, live.alarms, bool(live.overlay)) == ("running", 2, [], True)

        (writer,) = station.family("store")
        writer.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        assert [plc.judge(number).pass_id for number in (3, 4)] == [3, 0]
        station.says("ALARM: records wait in memory")
        assert (len(ask(FOLDER).alarms), store.count()) == (1, 2)
        assert plc.wait(fault=Fault.RECORDS).state == State.RUN
        writer.kill()  # its successor has room
        station.says("the records are being kept again")
        plc.wait(fault=Fault.NONE)
        assert station.stop() == 0
    assert [(part.link_id, part.verdict, part.acknowledged, part.has_pictures) for part in store.each()] == [
        (1, "PASS", True, True),
        (2, "FAIL", True, True),
        (3, "PASS", True, False),
        (4, "FAIL", True, True),
    ]
    assert ask(FOLDER).state == "stopped"


def test_what_the_link_drops_is_counted_as_lost_and_raises_the_alarm(store):
    port, camera = free_port(), "top: {folder: {path: parts, loop: true, every: 2 ms}}"
    link, rest = "mode: publish, hold: 1 ms, deadline: 9 s", "records: {path: records}"
    lay_out(f"{{modbus_server: {{port: {port}}}}}", BAD, link=link, camera=camera, rest=rest)
    with Running() as station, polling(port) as plc:
        eventually(lambda: station.rows)
        station.send_signal(signal.SIGSTOP)
        enough = plc.wait(state=State.RUN).result_id + 1000  # more than the link and its socket hold
        eventually(lambda: plc.vision.result_id > enough)
        station.send_signal(signal.SIGCONT)
        station.says("ALARM: records or pictures are being lost")
        assert station.stop() == 2
    records, pictures = map(int, re.search(r"(\d+) parts were not recorded, and (\d+) lost", station.log).groups())
    assert store.count() < enough < store.count() + records
    assert pictures == sum(not part.has_pictures for part in store.each(Query(verdict="FAIL"))) > 0


def test_the_pictures_that_the_link_drops_of_late_parts_are_counted_too(store):
    port, rest = free_port(), "records: {path: records}"
    lay_out(f"{{modbus_server: {{port: {port}}}}}", GOOD, link="deadline: 20 ms", rest=rest)
    write("recipe.yaml", recipe_text("capture, faulty.dawdle: {over: 0, by: 100 ms}"))
    with Running() as station, polling(port) as plc:
        plc.wait(state=State.RUN)
        station.send_signal(signal.SIGSTOP)
        captured = {number for number in range(1, 91) if plc.judge(number).captured_id == number}
        station.send_signal(signal.SIGCONT)
        station.stop()
    lost = int(re.search(r"and (\d+) lost their", station.log)[1])
    assert lost == sum(part.link_id in captured and not part.has_pictures for part in store.each()) > 0


def test_a_disk_that_really_fills_up_costs_no_record():
    disc_station(camera="loop: true, every: 50 ms")
    script = f"""
        mkdir records && mount -t tmpfs -o size=300m none records || exit
        {INSPECT} run disc.yaml --json --count 1 > log.txt
        cat /dev/zero > records/ballast
        {INSPECT} run disc.yaml --json > out.json 2> log.txt &
        until grep -q 'ALARM: records wait' log.txt && [ $(wc -l < out.json) -gt 20 ]; do sleep 0.1; done
        rm records/ballast
        until grep -q 'kept again' log.txt; do sleep 0.1; done
        kill $! && wait && cp -r records copy"""
    needs(not subprocess.run(["unshare", "-rm", "true"]).returncode, "allow namespaces, for a small disk")
    subprocess.run(["timeout", "90", "unshare", "-rm", "sh", "-c", script], check=True)
    with Store(Path("copy")) as store:
        assert store.count() - 1 - len(Path("out.json").read_text().splitlines()) in (0, 1)
        assert all(part.has_pictures for part in store.each(Query(verdict="FAIL")))


def test_a_run_that_could_not_record_says_so():
    disc_station()
    write("records/records.db", b"not a database" * 99)
    done = inspect("run", "disc.yaml", "--json")
    assert (done.returncode, len(rows(done)), "8 parts were not recorded" in done.stderr) == (2, 8, True)


def test_kill_9_leaves_a_sound_store(store):
    for _ in range(2):
        before = store.count()
        with endless(every="1 ms") as station:
            eventually(lambda: store.count() > before + 40)  # noqa: B023 - it is called at once
        names = [part.part for part in store.each()][before:]
        assert names == [row["part"] for row in station.rows][: len(names)]
    with closing(sqlite3.connect(FOLDER / "records.db")) as file:
        assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert store.count() == len(parts := list(store.each()))
    assert all(store.frames(part.id) for part in parts if part.has_pictures)


def test_a_station_outlasts_the_central_database_and_nothing_is_lost_or_doubled(store, postgres):
    url = postgres.new_database()
    with Store(url) as central, endless(f"url: '{url}'", "50 ms") as station:
        eventually(central.count)
        postgres.stop()
        try:
            station.says("ALARM: records wait on this box for the central database")
            LotFile(FOLDER).enter("while away")
            eventually(lambda: store.count(Query(lot="while away")) > 5)
        finally:
            postgres.start()
        station.says("the records are being kept again")
        assert (station.stop(), "not-for-logs" in station.log) == (0, False)
        assert list(central.each()) == (own := list(store.each()))
        assert central.count() == len(own) >= len(station.rows)
        assert central.originals(own[2].id) == store.originals(own[2].id) != {}

        postgres.client("dropdb", "--force", name := url.rpartition("/")[2]).check_returncode()
        postgres.client("createdb", name).check_returncode()
    inspect("run", "recipe.yaml", "--count", 1)
    with Store(url) as emptied:
        assert emptied.count() == len(own) + 1


@contextmanager
def forwarded(store, url, setting="url"):
    running = forwarding.Forwarding(store, load_station(disc_station(f"{setting}: '{url}'")).records)
    try:
        yield running
    finally:
        running.finish()


def test_a_central_database_that_hangs_raises_an_alarm(store, postgres, monkeypatch):
    monkeypatch.setattr(forwarding, "LATE", 0.3)
    store.add([record(0)])
    with Store(url := postgres.new_database()) as central, forwarded(store, url) as running:
        eventually(lambda: central.count() and not running.alarms)
        with central.database.writing() as connection:
            connection.exec_driver_sql("LOCK TABLE parts")
            store.add([record(1)])
            alarm = "records wait on this box for the central database: it does not answer"
            eventually(lambda: running.alarms == [alarm], 10)
        eventually(lambda: central.count() == 2 and not running.alarms)


def test_earlier_reviews_reach_the_central_database_once_and_overrule_no_later_one(store, postgres):
    store.add([part := record(0)])
    earlier = [store.add_review(part.id, "disputed", name, "Łódź") for name in ("mia", "max")]
    with Store(url := postgres.new_database()) as central:
        later = central.add_review(part.id, "confirmed", "mia")
        for minute in 1, 2:
            store.add([other := record(minute)])
            store.add_review(other.id, "disputed", "mia")
            with forwarded(store, url):
                eventually(lambda: central.count(Query(review="disputed")) == minute, 15)  # noqa: B023 - called at once
        assert (central.reviews(part.id), central.get(part.id).review) == ([*earlier, later], "confirmed")


def test_every_record_reaches_the_broker_although_the_cable_was_cut(store):
    needs(shutil.which("socat"), "install socat")
    heard, subscribed = [], []
    listener = paho.Client(paho.CallbackAPIVersion.VERSION2, "mes")
    listener.on_message = lambda _, __, message: heard.append(json.loads(message.payload))
    listener.on_subscribe = lambda *_: subscribed.append(True)
    with Mosquitto() as broker:
        listener.connect("127.0.0.1", broker.port)
        listener.subscribe("plant/line 1", qos=1)
        listener.loop_start()
        eventually(lambda: subscribed)
        port = free_port()
        cable = ["socat", f"TCP-LISTEN:{port},bind=127.0.0.1,reuseaddr", f"TCP:127.0.0.1:{broker.port}"]
        with endless(f"mqtt: 'mqtt://127.0.0.1:{port}/plant/line%201'", "50 ms") as station, ExitStack() as stack:
            stack.callback((first := stack.enter_context(subprocess.Popen(cable))).kill)
            eventually(lambda: heard)
            first.kill()
            station.says("ALARM: records wait on this box for the MQTT broker")
            eventually(lambda: store.count() > len(heard) + 10)
            stack.callback(stack.enter_context(subprocess.Popen(cable)).kill)
            eventually(lambda: not ask(FOLDER).alarms)
            station.stop()
        eventually(lambda: {each["id"] for each in heard} == {part.id for part in store.each()})
        listener.loop_stop()
        once = {each["id"]: each["reason"] for each in heard}
        assert [*once.items()] == [(part.id, part.reason) for part in store.each()]

        disc_station(f"mqtt: 'mqtt://127.0.0.1:{broker.port}/forbidden'")
        assert "refuses the topic forbidden" in inspect("run", "disc.yaml", "--count", 1).stderr


def test_over_tls_only_a_broker_that_the_system_trusts_gets_records(store, monkeypatch):
    def published():
        with store.database.reading() as connection:
            return connection.exec_driver_sql("SELECT id FROM marks").scalars().all()

    store.add([part := record()])
    with Mosquitto() as broker, forwarded(store, f"mqtts://127.0.0.1:{broker.tls_port}/plant", "mqtt") as running:
        eventually(lambda: "certificate verify failed" in str(running.alarms))
        assert published() == []
        monkeypatch.setenv("SSL_CERT_FILE", str(broker.folder / "cert"))
        eventually(lambda: published() == [part.id] and not running.alarms)


@pytest.mark.parametrize(
    "setting, complaint",
    [
        ("quota: 10", "needs a unit"),
        ("passes: 120 %", "0 % to 100 %"),
        ("url: 'mysql://me:secret@db/x'", "postgresql://"),
        ("url: 'postgresql://me:top@secret@db/x'", "%40"),
        ("mqtt: 'mqtt://broker/a/#'", "wildcard"),
        ("shifts: ['25:00']", "shifts"),
    ],
)
def test_bad_settings_are_refused(setting, complaint):
    with pytest.raises(SetupError, match=complaint) as caught:
        load_station(disc_station(setting))
    assert "secret" not in str(caught.value)
