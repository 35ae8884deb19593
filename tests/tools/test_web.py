"""The web station's API, and who may use it."""

import re
import ssl
import struct
import zlib
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import httpx2
import limits
import numpy as np
import pytest
from fastapi.testclient import TestClient

from passline import Engine, load_recipe, load_station, read_frame
from passline_plugins.records.record import Query
from passline_tools.reporting.contents import report_on
from passline_tools.web import api, floor, office
from passline_tools.web.access import Throttle
from passline_tools.web.app import create_app
from passline_tools.web.site import Site
from records import AWKWARD, START, disc_station, record
from servers import certify, serving
from stations import eventually
from support import DISC, inspect, recipe_text, write

OVAL = (DISC / "samples/5-oval.jpg").read_bytes()
HEIC = Path(__file__).with_name("offcut-turned.heic").read_bytes()
PASSWORD = "correct horse"
BROWSER = {"Accept": "text/html"}


@pytest.fixture
def open_site():
    def open_site(records=""):
        station = load_station(disc_station(records))
        return stack.enter_context(Site(station, station.records, [load_recipe("disc.yaml")]))

    with ExitStack() as stack:
        yield open_site


@pytest.fixture
def site(open_site):
    return open_site()


def client_of(site, **options):
    return TestClient(create_app(site, **options), "http://localhost:8000", follow_redirects=False)


@pytest.fixture
def client(site):
    return client_of(site)


def upload(client, photo=OVAL, headers=None, **fields):
    fields = {"fixed_camera": True} | fields
    return client.post("/api/measurements", data=fields, files={"photo": ("photo.jpg", photo)}, headers=headers)


def sign_in(client, name, password=PASSWORD, **fields):
    return client.post("/login", data={"name": name, "password": password, **fields}, headers=BROWSER)


def test_a_photo_gets_the_engines_verdict_and_is_kept_as_it_was_sent(client, site):
    made = upload(client, workpiece=AWKWARD, machine="Press 2", lot='刮/..\r\n"').json()
    with Engine(load_recipe("disc.yaml")) as engine:
        direct = engine.inspect(read_frame(DISC / "samples/5-oval.jpg")).as_json()
    assert [made[key] for key in ("verdict", "reason", "measurements")] == [
        direct[key] for key in ("verdict", "reason", "measurements")
    ]
    assert (made["part"], made["machine"], made["station"]) == (AWKWARD, "Press 2", "line-1 (photos)")
    assert client.get(f"/api/parts/{made['id']}").json() == made
    assert client.get(f"/api/parts/{made['id']}/original").content == OVAL
    pdf = client.get("/api/report.pdf", params={"lot": made["lot"], "station": made["station"]})
    assert pdf.content.startswith(b"%PDF")
    assert pdf.headers["content-disposition"] == "attachment; filename*=UTF-8''Lot%20%E5%88%AE_..___.pdf"


@pytest.mark.parametrize("path", ["/api/measurements", "/measure"])
def test_a_fixed_scale_judges_only_what_is_vouched_to_be_from_the_fixed_camera(path):
    station = load_station(disc_station())
    write("unscaled.yaml", recipe_text("capture, threshold: {keep: dark}, blobs, count"))
    with Site(station, station.records, [load_recipe("disc.yaml"), load_recipe("unscaled.yaml")]) as site:
        client, files = client_of(site), {"photo": ("photo.jpg", OVAL)}
        for fields in {}, {"fixed_camera": False}:
            answer = client.post(path, data={"recipe": "disc", **fields}, files=files)
            assert (answer.status_code, "from a marker" in answer.text, site.own.count()) == (422, True, 0)
        for fields in {"recipe": "disc", "fixed_camera": "on"}, {"recipe": "unscaled"}:
            client.post(path, data=fields, files=files)
        assert [part.recipe for part in site.own.each()] == ["disc", "unscaled"]
        assert "checked" not in re.search('<input type="checkbox".*>', client.get("/measure?fixed_camera=on").text)[0]


def test_only_a_photo_is_to_be_taken_again(client, site):
    site.own.add(parts := [record(verdict="ERROR", station=name) for name in ("line-1", "line-1 (photos)")])
    assert ["Take the photo again" in client.get(f"/measure/{part.id}").text for part in parts] == [False, True]


def test_a_heic_photo_is_turned_upright(client, site):
    made = upload(client, HEIC).json()
    (frame,) = site.own.frames(made["id"]).values()
    upright = read_frame(DISC / "samples/8-offcut.jpg").pixels
    assert made["reason"].startswith("count is 2")
    assert np.abs(frame.pixels[..., 0] - upright.astype(int)).mean() < 3


def png_of_size(width, height):
    header = b"IHDR" + struct.pack(">II5B", width, height, 8, 0, 0, 0, 0)
    small = cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1].tobytes()
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


@pytest.mark.parametrize(
    "photo, status, words",
    [
        (lambda: b"%PDF-1.7", 422, "not a JPEG"),
        (lambda: b"", 422, "not a JPEG"),
        (lambda: OVAL[: len(OVAL) // 2], 422, "truncated"),
        (lambda: HEIC[: len(HEIC) - 100], 422, "truncated"),
        (lambda: png_of_size(30_000, 30_000), 422, "100 megapixels"),
        (lambda: bytes(50_000_001), 413, "50 MB"),
    ],
)
def test_what_is_no_usable_photo_is_refused_and_not_recorded(client, site, photo, status, words):
    answer = upload(client, photo())
    assert (answer.status_code, words in answer.json()["detail"], site.own.count()) == (status, True, 0)


def test_a_body_of_unstated_length_is_limited_too(client):
    chunks = (b" " * 1000 for _ in range(100))
    assert client.put("/api/lot", content=chunks, headers={"Content-Type": "application/json"}).status_code == 413


def test_one_address_cannot_flood_the_station(client, monkeypatch):
    monkeypatch.setattr(Throttle, "REQUESTS", limits.parse("3 per hour"))
    assert [client.get("/api/parts").status_code for _ in range(4)] == [200, 200, 200, 429]
    other = TestClient(client.app, "http://localhost:8000", client=("127.0.0.2", 1))
    assert other.get("/api/parts").status_code == 200


def test_search_pages_summary_and_reviews(client, site):
    site.own.add(
        [record(minute, verdict="FAIL" if minute % 4 else "PASS", cause="x" * bool(minute % 4)) for minute in range(8)]
    )
    filters = {"since": (START + timedelta(minutes=1)).isoformat(), "verdict": "FAIL", "lot": "", "limit": 4}
    first = client.get("/api/parts", params=filters).json()
    second = client.get("/api/parts", params=filters | {"after": first["next"]}).json()
    assert ([int(part["time"][14:16]) for part in first["parts"] + second["parts"]], second["next"]) == (
        [7, 6, 5, 3, 2, 1],
        None,
    )
    totals = {"parts": 8, "verdicts": {"PASS": 2, "FAIL": 6}, "marginal": 0, "yield_percent": 25, "causes": {"x": 6}}
    assert client.get("/api/summary").json() == totals
    assert len(client.get("/api/parts.csv?verdict=PASS").text.splitlines()) == 3

    assert client.post(f"/api/parts/{first['next']}/reviews", json={"finding": "disputed"}).status_code == 201
    assert client.get("/api/parts?review=disputed").json()["parts"] == [first["parts"][-1] | {"review": "disputed"}]
    for query in "lott=1", "verdict=pas", "since=yesterday", "until=0001-01-01", "limit=5000":
        assert client.get(f"/api/parts?{query}").status_code == 422
    for path in (
        "/api/parts/nothing",
        "/api/parts/%00",
        "/api/report.pdf?lot=none",
        f"/api/parts/{first['next']}/original",
    ):
        assert client.get(path).status_code == 404
    assert "/api/measurements" in client.get("/openapi.json").json()["paths"]


def test_a_bare_number_is_no_time(client):
    for query in "since=20280102", "until=2028", "since=2.1":
        answer = client.get(f"/api/summary?{query}")
        assert (answer.status_code, "2027-01-31" in answer.text) == (422, True)
    assert client.get("/api/summary?since=2028-01-02").status_code == 200


def test_photos_count_in_a_yield_only_when_asked_for(client, site):
    site.own.add([record(0), record(1, station="line-1 (photos)", verdict="FAIL", lot="7", part="W-1")])
    queries = "", "since=2027-01-04T05:59Z&until=2027-01-04T06:30Z", "station=line-1 (photos)", "photos=true"
    assert [client.get(f"/api/summary?{query}").json()["yield_percent"] for query in queries] == [100, 100, 0, 0]
    everything = client.get("/quality").text
    photos = client.get(re.search('href="([^"]+)">1 photo<', everything)[1]).text
    assert ("<dd>100.0 %" in everything, "<dd>0.0 %" in photos, "Left out" in photos) == (True, True, False)
    assert "100.0 %" in report_on(site.own, Query()).html()
    assert "only photos match" in client.get("/api/report.pdf?lot=7").json()["detail"]
    assert report_on(site.own, Query(workpiece="W-1")).title == "Workpiece W-1"
    assert len(client.get("/api/parts").json()["parts"]) == 2


@pytest.mark.parametrize("now, start", [("04T05:59", "03T22:00"), ("04T06:00", "04T06:00"), ("04T23:00", "04T22:00")])
def test_a_shift_can_span_midnight(site, now, start):
    assert site.shift_start(datetime.fromisoformat(f"2027-01-{now}")) == datetime.fromisoformat(f"2027-01-{start}")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.test"},
        {"Origin": "http://localhost:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "elsewhere.test:8000"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
def test_with_no_accounts_other_sites_and_proxies_are_still_kept_out(client, site, headers):
    assert [client.get("/api/parts", headers=headers).status_code, upload(client, headers=headers).status_code] == [
        403
    ] * 2
    assert (site.own.count(), upload(client, headers={"Origin": "http://localhost:8000"}).status_code) == (0, 201)


def test_every_route_needs_its_role(client, site):
    part = upload(client).json()["id"]
    site.own.add([record()])  # for the report, which leaves photos out
    site.accounts.add("wen", "worker", PASSWORD)
    site.accounts.add("mia", "manager", PASSWORD)
    worker, manager = (
        {"Authorization": f"Bearer {site.accounts.new_token(site.accounts.named(name))}"} for name in ("wen", "mia")
    )

    routes = [
        (*route.methods, route.path)
        for router in (api.floor, api.office, floor.router, office.router)
        for route in router.routes
    ]
    for_workers = []
    for method, template in [*routes, ("GET", "/openapi.json")]:
        path = template.format(id=part)
        for nobody in {}, {"Authorization": "Bearer guess"}, {"Cookie": "passline_login="}:
            assert client.request(method, path, headers=nobody).status_code == 401
        assert client.request(method, path, headers=manager).status_code in ((200,) if method == "GET" else (303, 422))
        for_workers += [template] * (client.request(method, path, headers=worker).status_code != 403)
    assert set(for_workers) == {
        *("/", "/live", "/lot", "/measure", "/measure/{id}", "/openapi.json"),
        *("/api/station", "/api/lot", "/api/recipes", "/api/measurements", "/api/parts/{id}/overlay.jpg"),
    }
    assert upload(client, headers=worker).json()["worker"] == "wen"
    assert client.get("/static/%2e%2e/access.py").status_code == 404

    for name in "wen", "mia":
        site.accounts.remove(name, even_last=True)
    assert client_of(site, on_network=True).get("/api/parts", headers=manager).status_code == 401


def test_a_login_needs_its_forms_token_and_can_be_ended(client, site):
    site.accounts.add("Mia", "manager", PASSWORD)
    assert client.get("/parts?lot=1", headers=BROWSER).headers["location"] == "/login?next=%2Fparts%3Flot%3D1"
    assert sign_in(client, "mia", "wrong").status_code == sign_in(client, "nobody").status_code == 401
    answer = sign_in(client, "MIA ", next="//elsewhere.test")
    assert (answer.headers["location"], "HttpOnly" in answer.headers["set-cookie"]) == ("/", True)
    token = re.search('name="csrftoken" value="(.+?)"', client.get("/").text)[1]
    statuses = [client.post("/lot", data={"lot": "7", "csrftoken": each}).status_code for each in ("", "é", token)]
    assert statuses == [403, 403, 303]

    cookie = client.cookies["passline_login"]
    stored = b"".join(file.read_bytes() for file in Path("records").glob("records.db*"))
    assert (b"$argon2id$" in stored, PASSWORD.encode() in stored, cookie.encode() in stored) == (True, False, False)
    client.post("/logout", data={"csrftoken": token})
    expired = site.accounts.new_token(site.accounts.named("mia"), timedelta(seconds=-1))
    assert site.accounts.holder(cookie) is site.accounts.holder(expired) is None


def test_the_last_account_is_removed_only_on_purpose(client, site):
    for name in "wen", "mia":
        site.accounts.add(name, "manager", PASSWORD)
    site.accounts.remove("wen")
    refused = inspect("account", "remove", "mia")
    assert (refused.returncode, "--even-last" in refused.stderr, client.get("/api/parts").status_code) == (2, True, 401)
    assert (inspect("account", "remove", "mia", "--even-last").returncode, site.accounts.everyone()) == (0, [])


def test_guessing_is_throttled(client, site):
    site.accounts.add("mia", "manager", PASSWORD)
    assert [sign_in(client, "mia", "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert sign_in(client, "Mia").status_code == 429


def test_the_floor_goes_on_without_the_central_database(open_site, postgres):
    url = postgres.new_database()
    client = client_of(open_site(f"url: '{url}'"))
    postgres.client("dropdb", "--force", url.rpartition("/")[2]).check_returncode()
    made = upload(client).json()
    assert [client.get(path).status_code for path in ("/", f"/parts/{made['id']}", "/parts")] == [200, 200, 503]
    assert "not-for-logs" not in client.get("/parts").text
    postgres.client("createdb", url.rpartition("/")[2]).check_returncode()

    eventually(lambda: made["id"] in client.get("/parts").text)


def test_a_network_needs_accounts_and_https_and_both_work():
    disc_station()
    network = "serve", "disc.yaml", "--host", "0.0.0.0", "--port", 0
    assert "needs accounts" in inspect(*network, "--plain-http", timeout=60).stderr
    assert "at least 10" in inspect("account", "add", "mes", input="short\n").stderr
    assert inspect("account", "add", "mes", "--role", "manager", input=f"{PASSWORD}\n").stdout == "mes is a manager.\n"
    assert "in the clear" in inspect(*network, timeout=60).stderr
    token = inspect("account", "token", "mes").stdout.strip()
    certify(Path())
    with serving("disc.yaml", "--cert", "cert", "--key", "key") as (url, _):
        options = {"verify": ssl.create_default_context(cafile="cert"), "trust_env": False, "timeout": 60}
        with httpx2.Client(base_url=url, **options) as client:
            assert upload(client, headers={"Authorization": f"Bearer {token}"}).json()["verdict"] == "FAIL"
            assert "Secure" in sign_in(client, "mes").headers["set-cookie"]
