"""The manual's examples are real."""

import re
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer

from passline import Step, catalogue, load_recipe, load_station
from passline_plugins.records.pictures import Evidence, Original
from passline_plugins.records.store import Store
from passline_tools.cli import app
from passline_tools.cli.steps import as_markdown
from records import record
from support import DISC, ROOT, colour_model, inspect, recipe_text, write

A_DAY = 24 * 60
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("recipes/*/README.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(language, *pages):
    return [code for page in pages for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)]


@pytest.mark.parametrize("text", blocks("yaml", *PAGES), ids=lambda text: text[:9])
def test_every_recipe_and_station_loads(text):
    write("base.yaml", (DISC / "recipe.yaml").read_text())
    colour_model()
    if text.startswith("station:"):
        assert load_station(write("station.yaml", text)).devices
    else:
        assert load_recipe(write("recipe.yaml", text)).require


def commands(page):
    """The arguments of each `inspect` command on a page."""
    lines = "".join(blocks("sh", page)).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("inspect ")]


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=name_of)
def test_every_command_is_understood(page):
    for words in commands(page):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.get_command(None, words.pop(0))
        command.make_context("inspect", [word for word in words if word != "&"])


def lay_out_what_the_manual_names():
    shutil.copytree(DISC / "samples", "PICTURES")
    lay_out_line_three()
    write("station.yaml", "station: 1\nrecords: {path: records}")
    noise = np.random.default_rng(0).normal
    readings = [(str(part), who, 39.9 + part / 25 + noise(0, 0.001)) for part in range(5) for who in "AABB"]
    write("readings.csv", "part,operator,value\n" + "".join("{},{},{:.4f}\n".format(*each) for each in readings))
    with Store(Path("records")) as store:
        store.add([record(0, value, lot="rr", part=part, station=who) for part, who, value in readings])
        store.add([record(0, noise(40, 0.001), lot="master") for _ in range(25)])
        store.add([record(A_DAY, lot="2701-B", part="W-118", verdict="FAIL")])


def lay_out_line_three():
    """A small surface, so that thousands of trials are quick."""
    steps = "capture: {scale: 0.1 mm/px, allow_blank: true}, threshold: {keep: dark, level: 95}, blobs, count"
    for name in "line3/recipe.yaml", "line3/new.yaml", "old.yaml":
        write(name, recipe_text(steps, "require: [count == 0]\npresence: sensor"))
    stain = cv2.circle(np.zeros((48, 48), np.uint8), (24, 24), 6, 1, -1)
    for name in "parts/good/1.png", "parts/good/2.png", "parts/good/3.png", "face.png":
        write(name, np.full_like(stain, 190))
    for name in "parts/bad/1.png", "labelled/images/1.png":
        write(name, 190 - 170 * stain)
    write("labelled/masks/1.png", stain), write("labelled/classes.txt", "background\nstain\n")
    write("line3/station.yaml", "station: 1\nrecords: {path: records}")
    with Store(Path("line3/records")) as store:
        store.add([part := record(A_DAY, lot="L7", recipe="line3", verdict="FAIL")])
        store.add_evidence({part.id: Evidence(b"", {"": Original(Path("parts/bad/1.png").read_bytes())})}, "", 10**6)


# These train, wait for a peer, never end, or need the reader's own photographs.
NOT_RUN = r"^(serve|model|plc (sim|prove))|--cluster|(modbus|ads)\.yaml$|&$|--images (?!PICTURES)"


def run_commands_of(page):
    runnable = [words for words in commands(ROOT / page) if not re.search(NOT_RUN, " ".join(words))]
    assert runnable
    for words in runnable:
        done = inspect(*words, input="correct horse\n")
        # Some examples show a part that cannot be judged, beside those that pass.
        statuses = (0, 3) if words[0] == "run" and re.search("^PASS", done.stdout, re.M) else (0,)
        assert done.returncode in statuses, (words, done.stdout, done.stderr)


@pytest.mark.parametrize("page", ["README.md", "docs/records.md", "docs/sign-off.md", "docs/web.md"])
def test_the_commands_run(page):
    lay_out_what_the_manual_names()
    run_commands_of(page)


@pytest.mark.parametrize("name", ["disc", "plate", "chrome", "gears", "scraping", "sparks"])
def test_an_examples_commands_run_in_its_folder(name):
    shutil.copytree(ROOT / "recipes" / name, ".", dirs_exist_ok=True)
    run_commands_of(f"recipes/{name}/README.md")
    assert list(Path("overlays").glob("*.jpg"))


def test_the_first_line_sorts_the_photographs():
    page = ROOT / "docs/first-line.md"
    write("my-line/recipe.yaml", *blocks("yaml", page))
    colour_model("my-line/model")  # in place of half an hour's training
    write("photos/classes.txt", "background\nrust\nmould\n")
    steel = np.repeat(np.linspace(150, 230, 64, dtype=np.uint8), 64 * 3).reshape(64, 64, 3)
    for name, radius in ("0101", 0), ("0102", 6):
        rust = cv2.circle(np.zeros((64, 64), np.uint8), (32, 32), radius, int(radius > 0), -1)
        write(f"photos/val/images/{name}.png", np.where(rust[..., None], np.uint8([200, 90, 0]), steel))
        write(f"photos/val/masks/{name}.png", rust)
    training, *others = commands(page)
    assert training[:5] == ["model", "train", "photos", "--out", "my-line/model"]
    runs = [inspect(*words) for words in others]
    assert [done.returncode for done in runs] == [0] * 4, [done.stderr for done in runs]
    assert Path("model-eval.html").exists() and len(list(Path("overlays").iterdir())) == 2
    assert blocks("text", page)[-1] in runs[-1].stdout


def test_the_tutorial_quotes_the_plugin_that_the_tests_install():
    plugin = "".join(file.read_text() for file in (ROOT / "tests/third_party/acme").glob("*.*"))
    *quoted, listener = blocks("(?:python|toml|yaml)", ROOT / "docs/plugins.md")
    assert "@hook" in listener
    assert [block for block in quoted if block not in plugin] == []


def test_the_python_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(*blocks("python", ROOT / "docs/commands.md"), {})
    assert capsys.readouterr().out.startswith("FAIL roundness is")


def test_the_architecture_names_modules_that_exist():
    named = set(re.findall(r"`(_\w+)`", (ROOT / "docs/architecture.md").read_text("utf-8")))
    assert named and named <= {module.stem for module in ROOT.glob("core/passline/*.py")}


def test_the_step_reference_is_current():
    built_in = {name: Step.of(function) for name, function in catalogue(Step)[0].items() if "." not in name}
    assert (ROOT / "docs/step-reference.md").read_text("utf-8").strip() == as_markdown(built_in), "run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], name
