"""The manual's examples are real."""

import re

import pytest

from passline import Step, catalogue, load_recipe, load_station
from passline_tools.cli.steps import as_markdown
from support import DISC, ROOT, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("recipes/*/README.md"))]


def blocks(language, *pages):
    return [code for page in pages for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)]


@pytest.mark.parametrize("text", blocks("yaml", *PAGES), ids=lambda text: text[:9])
def test_every_recipe_and_station_loads(text):
    write("base.yaml", (DISC / "recipe.yaml").read_text())
    if text.startswith("station:"):
        assert load_station(write("station.yaml", text)).devices
    else:
        assert load_recipe(write("recipe.yaml", text)).require


def test_the_tutorial_quotes_the_plugin_that_the_tests_install():
    plugin = "".join(file.read_text() for file in (ROOT / "tests/third_party/acme").glob("*.*"))
    *quoted, listener = blocks("(?:python|toml|yaml)", ROOT / "docs/plugins.md")
    assert "@hook" in listener
    assert [block for block in quoted if block not in plugin] == []


def test_the_python_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(*blocks("python", ROOT / "docs/commands.md"), {})
    assert capsys.readouterr().out.startswith("FAIL roundness is")


def test_the_step_reference_is_current():
    built_in = {name: Step.of(function) for name, function in catalogue(Step)[0].items() if "." not in name}
    assert (ROOT / "docs/step-reference.md").read_text("utf-8").strip() == as_markdown(built_in), "run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
