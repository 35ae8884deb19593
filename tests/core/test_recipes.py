import json

import pytest

from passline import Engine, SetupError, load_recipe, testing
from support import DISC, colour_model, picture, problems, recipe_text, write

FIND = "capture, threshold: {keep: dark}, blobs"


def test_all_errors_come_at_once_with_their_places():
    assert problems("""
        recipe: 1
        steps:
          - capture: {scale: 0.1}
          - threshold: {keep: drak}
          - blobs: {min_aera: 20 mm2}
          - cuont
          - coverage
        require: [count == 1, covrage < 3 %]
        presense: sensor
    """) == [
        "recipe.yaml:3:22: capture.scale: 0.1 needs a unit, as in '0.1 mm/px'",
        "recipe.yaml:4:23: threshold.keep: should be 'dark' or 'bright', not 'drak'",
        "recipe.yaml:5:13: blobs has no setting 'min_aera'. Did you mean 'min_area'?",
        "recipe.yaml:6:5: there is no step called 'cuont'. Did you mean 'count'?",
        "recipe.yaml:8:23: no step gives a result called 'covrage'. Did you mean 'coverage'?",
        "recipe.yaml:9:1: the file has no setting 'presense'. Did you mean 'presence'?",
    ]


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ("capture, threshold", "threshold needs the setting 'keep'"),
        ("capture, threshold: {kep: dark}", "Did you mean 'keep'?"),
        ("capture, threshold: dark", "takes settings written as {name: value}"),
        ("capture, blobs", "no earlier step gives the Mask"),
        (f"{FIND}, diameter", "Put it under an `each:`"),
        (f"{FIND}, count, count", "already a result called 'count'"),
        (f"{FIND}, count: {{regions: threshold}}", "takes Regions, but 'threshold' is Mask"),
        (f"{FIND}, count: {{as: 2nd count}}", "a name starts with a letter"),
        (f"{FIND}, count: {{label: pit}}", "there is no label 'pit'"),
        (f"{FIND}, {{each: threshold, do: [area]}}", "takes Regions"),
        (f"{FIND}, {{each: blobs}}", "needs a list of steps under `do:`"),
        (f"{FIND}, acme.long_marks", "acme.long_marks.over is 2 mm, but millimetres need a scale"),
        ("capture, threshold: {keep: dark}, blobs: {min_area: 1 mm2}", "millimetres need a scale"),
        ("capture, threshold: {keep: dark}, blobs: {min_area: 1 px}", "'px' is not a unit of area"),
        ("capture, crop: {x: }", "it is empty, but needs a value such as '2 mm'"),
        ("capture, locate: {reference: 'C:\\Parts\\a.png'}", "is a place in Windows"),
        ('capture, locate: {reference: "parts\\top.png"}', "a backslash is a code"),
        ('capture, locate: {reference: "C:\\Users\\a.png"}', "a backslash is a code"),
        ("capture: {scale: 0 mm/px}", "must be more than zero"),
        ("capture, segment: {model: nowhere}", "nowhere is not a model folder"),
        ("capture, long_marks", "Did you mean 'acme.long_marks'?"),
        ("capture, os.system", "no plugin called 'os' is installed. Install it with pip"),
        ("capture, acmee.long_marks", "no plugin called 'acmee' is installed. Did you mean 'acme'?"),
        ("capture, broken.step", "the plugin 'broken' failed to load"),
        ("capture, faulty.unannotated", "needs a type annotation for image, return"),
        (f"{FIND}, {{each: blobs, do: [coverage]}}", "coverage would take the whole picture for every region"),
        ("capture, polygon: {points: [[0 px, 0 px], [9 px, 0 px], [0 px, 9 px], [9 px, 9 px]]}", "two sides cross"),
        ("capture, polygon: {points: [[0 px, 0 px], [1 px, 1 px], [9 px, 9 px]]}", "no area"),
        ("capture, [crop]", "write a step as"),
        (
            "capture: {camera: left, as: left}, capture: {camera: right, as: right}, threshold: {keep: dark}, blobs",
            "Say `image: left` or `image: right`",
        ),
    ],
)
def test_one_mistake_is_one_message(steps, complaint):
    [message] = problems(recipe_text(steps))
    assert complaint in message


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ("require: []", "needs a rule"),
        ("", "needs a rule"),
        ("require: count == 1", "valid list"),
        ("require: [count = 1]", "Did you mean '=='?"),
        ("require: [count => 1]", "Did you mean '>='?"),
        ("require: [count]", "Compare it with a limit"),
        ("require: [count == 1 mm]", "leave out 'mm'"),
        ("require: [count > 0 and count < 3]", "one comparison"),
        ("require: [coverage > 3]", "needs a unit"),
        ("require:\n- coverage > 0,5 %", "decimal point"),
        ("require: [no length in 0...5 px]", "two dots"),
        ("require: [every length < 1 200 px]", "thousands mark"),
        ("require: [every length > 3 mm]", "millimetres need a scale"),
        ("require: [every length in 5..3 px]", "lower end"),
        ("require: [length > 3 px]", "is a series"),
        ("require: [every count == 1]", "is a single value"),
        ("require: [blobs == 1]", "not a measurement"),
        ("require: ['__import__(\"os\")']", "is not a rule"),
        ("require: [{rule: count == 1, code: 30001}]", "less than or equal to 29999"),
        ("require: [count == 1, {rule: coverage > 1 %, code: 1}]", "which is taken"),
        ("require: [count == 1, {rule: coverage > 1 %, code: 01}]", "which is taken"),
        ("require: [count == 1]\npublish: [length]", "only a single number"),
        ("require: [count == 1]\nrequire: [count == 2]", "'require' is given twice"),
    ],
)
def test_one_mistake_in_the_rules_is_one_message(rest, complaint):
    [message] = problems(recipe_text(f"{FIND}, count, coverage, {{each: blobs, do: [length]}}", rest))
    assert complaint in message


def test_labels_are_checked_against_the_model():
    colour_model()
    [message] = problems(recipe_text("capture, segment: {model: model}, blobs, count: {label: rusty}"))
    assert message.endswith("there is no label 'rusty'. Did you mean 'rust'?")


@pytest.mark.parametrize(
    ("steps", "rule"),
    [
        (f"{FIND}, count", "count == 0"),
        (f"{FIND}, coverage", "coverage < 1 %"),
        (f"{FIND}, {{each: blobs, do: [length]}}", "no length > 9 px"),
        (f"{FIND}, acme.clear_edges", "clear_edges"),
        ("capture, faulty.dark_pixels, blobs, count: {label: dark}", "count <= 2"),
        (f"{FIND}, count, faulty.number: {{fault: raise}}", "count == 0"),
        ("capture, faulty.number: {fault: nan}", "number < 250"),
        ("capture, faulty.shade", "shade in 100..120"),
    ],
)
def test_rules_that_would_pass_an_empty_belt_need_a_sensor(steps, rule):
    [message] = problems(recipe_text(steps, f"require: [{rule}]"))
    assert "empty belt" in message
    load_recipe(write("recipe.yaml", recipe_text(steps, f"require: [{rule}]\npresence: sensor")))


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ("capture, threshold: {keep: dark}, crop: {x: 9 px}, blobs, count", "no step uses the picture from crop"),
        (f"{FIND}, count, acme.clear_edges", "acme.clear_edges is a rule that nothing checks"),
    ],
)
def test_a_step_with_no_effect_is_refused(steps, complaint):
    [message] = problems(recipe_text(steps, "require: [count == 1]"))
    assert complaint in message


def judged(path, *changes):
    with Engine(load_recipe(path, changes)) as engine:
        return engine.inspect(picture((10, 10, 5), (50, 50, 20)))


def test_a_variant_changes_settings_and_rules_and_a_trial_changes_the_variant():
    write("base/recipe.yaml", recipe_text(f"{FIND}, count: {{as: marks}}", "require: [marks == 2]"))
    variant = write("large.yaml", "extends: base\\recipe.yaml\nset: {blobs.min_area: 30 px2}\nrequire: [marks == 1]")
    assert judged("base/recipe.yaml").verdict == judged(variant).verdict == "PASS"
    assert judged(variant, "blobs.min_area=25 px2").reason == "marks is 2, needs == 1"
    assert judged(variant, "require=[marks > 5]").reason == "marks is 1, needs > 5"


def test_a_path_is_relative_to_the_file_that_holds_it():
    colour_model("base/model")
    write("base/recipe.yaml", recipe_text("capture, segment: {model: model}, coverage"))
    assert judged(write("other/recipe.yaml", "extends: ../base/recipe.yaml")).verdict == "MEASURED"


def test_problems_in_a_variant_point_at_the_right_file():
    write("base.yaml", recipe_text(FIND))
    assert problems("extends: base.yaml\nset: {blob.min_area: 1 px2}", "threshold.level=high") == [
        "--set threshold.level=high: threshold.level: should be a valid integer, "
        "unable to parse string as an integer, not 'high'",
        "recipe.yaml:2:7: the recipe has no step called 'blob'. Did you mean 'blobs'?",
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("extends: gone.yaml", "there is no file gone.yaml"),
        ("", "expected settings"),
        ("recipe: 1\nsteps:\n\t- capture", "recipe.yaml:3:1: not valid YAML: indent with spaces"),
        ("recipe:\u00a01\nsteps: [capture]", "no-break spaces"),
        ("recipe: 2\nsteps: [capture]\nmeasure_only: true", "should be 1"),
        ("recipe: !!python/object/apply:os.getcwd ''", "not valid YAML"),
        ("recipe: 1\x1a", "invisible character U+001A"),
        ("# größe\nrecipe: 1".encode("cp1252"), "Save it as UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unusable_files_are_refused(text, complaint):
    assert complaint in problems(text)[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_as_notepad_saves_it(encoding):
    text = (DISC / "recipe.yaml").read_text().replace("\n", "\r\n").replace("mm2", "mm²")
    assert load_recipe(write("saved.yaml", text.encode(encoding))).require == load_recipe(DISC / "recipe.yaml").require


@pytest.mark.parametrize(
    ("steps", "rule"),
    [
        (f"{FIND}, coverage", "coverage > 0,5 %"),
        (f"{FIND}, count", "count > 0,5"),
        (f"{FIND}, zone: {{centre: [14,5 px, 16 px], diameter: 9 px}}, count", "count == 1"),
        (f"{FIND}, crf: {{spatial_weight: 1,5}}, count", "count == 1"),
        ("strobe: {lights: [a, b]}, fuse: {directions: {a: [-0,5, 0, 1], b: [1, 0, 1]}}, focus", "focus > 1 %"),
        ("strobe: {lights: [a]}, normals: {directions: {}, strengths: {a: 1,5}}, focus", "focus > 1 %"),
    ],
)
def test_a_decimal_comma_that_yaml_takes_for_a_separator_is_named(steps, rule):
    assert "A decimal comma" in problems(recipe_text(steps, f"require: [{rule}]"))[0]


def test_a_path_may_hold_spaces_accents_and_backslashes_or_start_at_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    colour_model("Größe 2/my model")
    for path in "..\\Größe 2\\my model", "~/Größe 2/my model":
        recipe = write("line 1/recipe.yaml", recipe_text(f"capture, segment: {{model: {path}}}"))
        assert load_recipe(recipe).models[0].path.samefile("Größe 2/my model")


def test_a_missing_recipe():
    with pytest.raises(SetupError, match=r"gone\.yaml: No such file"):
        load_recipe("gone.yaml")


def test_a_long_chain_needs_no_names():
    steps = ["capture", *[{"crop": {"x": "1 px"}}] * 150, {"threshold": {"keep": "dark"}}, "area"]
    inspection = testing.inspect_with(recipe_text(json.dumps(steps)[1:-1]), picture((140, 0, 20)))
    assert inspection.measurements["area"].value == 200
