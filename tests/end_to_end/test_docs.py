"""The examples in the README and the manual, with training cut down to seconds."""

import dataclasses
import functools
import inspect
import pkgutil
import re
import runpy
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import yaml
from toys import briefly

import planrl
from planrl import cli, registry
from planrl.commands.parsing import read_recipe
from planrl.config import merging
from planrl.experiments.sweeps.grid import load_grid
from planrl.experiments.sweeps.launchers import Slurm
from planrl.hardware.cell import Cell
from planrl.planners import AITStar, ArmChecker

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GUIDES = ("tutorial.md", "write-environment.md", "write-agent.md", "write-perception.md")
"""Their Python has tests of its own."""
TUTORIAL = ROOT / "examples" / "tutorial"
PLAIN = r"`([\w.]+)` (`(?!None)\w+`|[\d.]+|true|false)"
"""One key, and a default that is one number or word."""
SWEEPS = [
    path for path in sorted(ROOT.glob("benchmarks/*/*.yaml")) if "format:" in path.read_text()
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language, but=()):
    found = [page for page in PAGES if blocks(page, language) and page.name not in but]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


def run_python(name):
    namespace = {"__name__": "example"}
    for block in blocks(ROOT / "docs" / name, "python"):
        exec(compile(block, name, "exec"), namespace)
    return namespace


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind in ("agent", "perception"):
        monkeypatch.setitem(registry._COMPONENTS, kind, dict(registry._COMPONENTS[kind]))


@pytest.fixture
def shorten(monkeypatch):
    """Return a function that gives every recipe these last words."""

    def add(*words, load=planrl.load_recipe):
        def shortened(recipe="planrl", overrides=()):
            return load(recipe, [*overrides, *words])

        monkeypatch.setattr(planrl, "load_recipe", shortened)

    known = set(gym.registry)
    yield add
    for name in {"Magnet-v0", "BlockInTray-v0"} - known:
        gym.registry.pop(name, None)


@pytest.fixture
def in_the_tutorial(shorten, monkeypatch):
    """Stand in for `pip install -e .`, with the entry point that it would declare."""
    for name in ("tray.yaml", "tray.sketch.yaml"):
        shutil.copy(TUTORIAL / name, name)
    project = tomllib.loads((TUTORIAL / "pyproject.toml").read_text("utf-8"))["project"]
    (module,) = project["entry-points"]["gymnasium.envs"].values()
    Path("tray-0.dist-info").mkdir()
    Path("tray-0.dist-info/METADATA").write_text("Name: tray")
    Path("tray-0.dist-info/entry_points.txt").write_text(f"[gymnasium.envs]\ntray = {module}")
    for folder in (TUTORIAL, Path.cwd()):
        monkeypatch.syspath_prepend(folder)
    yield
    sys.modules.pop(module, None)


@pages_with("python", but=GUIDES)
def test_python_examples_run(page, shorten):
    shorten("steps=30", load=briefly)
    run_python(page.name)


def test_the_tutorial_ends_with_an_export_that_succeeds(in_the_tutorial):
    page = ROOT / "docs" / "tutorial.md"
    assert blocks(page, "yaml") == [Path("tray.yaml").read_text("utf-8")]
    commands = [shlex.split(line) for line in "".join(blocks(page, "sh")).splitlines()]
    train, export = (each[1:] for each in commands if each[1:2] in (["train"], ["export"]))
    assert cli.main([*train, "steps=130", "evaluation.episodes=1", "evaluation.videos=0"]) == 0
    assert cli.main(export) == 0
    assert run_python(page.name)["success"]


def test_the_tutorials_video_draws_a_point_where_the_camera_sees_it(in_the_tutorial):
    with planrl.load_recipe("tray.yaml").build("env") as env:
        env.reset(seed=0)
        block = env.inner.unwrapped.data.body("block").xpos
        red, green, _ = env.render().astype(float).T
        seen = 2 * (np.argwhere(red > 3 * green).mean(axis=0) + 0.5) / red.shape - 1
        assert env.project(block[None])[0] == pytest.approx(seen, abs=0.015)


def test_the_guides_perception_finds_the_stages(in_the_tutorial, shorten):
    shorten("agent=null", "steps=0", "evaluation.episodes=1", "evaluation.videos=0")
    summary = run_python("write-perception.md")["summary"]
    assert summary["stages"] == ["grasp block", "release block at tray"]
    assert summary["success"]["objects"] == 1


def test_the_guides_agent_trains_in_the_guides_environment(shorten):
    (recipe,) = blocks(ROOT / "docs" / "write-environment.md", "yaml")
    assert yaml.safe_load(recipe) == yaml.safe_load(
        (ROOT / "examples/custom/magnet.yaml").read_text()
    )
    Path("magnet.yaml").write_text(recipe)
    shorten("task=magnet", "steps=80", load=briefly)
    run_python("write-environment.md")
    run_python("write-agent.md")
    assert any("imitation_loss" in each.read_text() for each in Path().glob("runs/*/metrics.csv"))


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_scripts_run(script, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [script.name])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pages_with("sh")
def test_commands_are_accepted(page, request):
    if page.name == "tutorial.md":
        request.getfixturevalue("in_the_tutorial")
    for block in blocks(page, "yaml"):
        Path(block.split()[1]).write_text(block)  # Each starts with `# its-name.yaml`.
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *words = shlex.split(line.replace("scripts/train", "planrl train"), comments=True)
        if program != "planrl":
            installed = program.startswith((".venv", "build/"))
            assert "/" not in program or installed or (ROOT / program).exists()
        elif words[0] in ("list", "show"):
            assert cli.main(words) == 0
        else:
            arguments = cli._parse(words)
            if words[0] == "train":
                assert read_recipe(arguments.words).steps
            if words[0] == "sweep":
                assert load_grid(*merging.split_words(arguments.words)).runs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_installing_an_extra_keeps_the_clone_importable(page):
    # A copy would replace the editable install, and leave the clone without its compiled parts.
    assert re.findall(r"""pip install ['"]?\.[\[`].*""", page.read_text("utf-8")) == []


@pytest.mark.parametrize("file", SWEEPS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_published_sweeps_load(file):
    # Each run's recipe takes a while to check, so take one seed and one task.
    tasks = yaml.safe_load(file.read_text()).get("task")
    one = [f"task={tasks[0]}"] if isinstance(tasks, list) else []
    assert not one or {*tasks} <= {*merging.shipped("task")}
    assert load_grid(file, ["seed=3", *one]).runs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_covers_every_component_and_public_name():
    text = "".join(
        (ROOT / "docs" / name).read_text("utf-8") for name in ("components.md", "api.md")
    )
    listed = {pkgutil.resolve_name(path) for path in re.findall(r"^::: (\S+)", text, re.M)}
    components = (
        registry.lookup(kind, n) for kind in registry.kinds() for n in registry.names(kind)
    )
    assert {*components, *(getattr(planrl, name) for name in planrl.__all__)} <= listed


def test_the_manuals_fetch_recipe_is_the_published_one():
    (block,) = blocks(ROOT / "docs" / "environments.md", "yaml")
    Path("fetch.yaml").write_text(block)
    Path("fetch.hdf5").touch()
    assert planrl.load_recipe("fetch.yaml") == planrl.load_recipe(
        ROOT / "examples/fetch/fetch.yaml"
    )


def signature(component):
    return {name: each.default for name, each in inspect.signature(component).parameters.items()}


@pytest.mark.parametrize(
    ("name", "defaults", "least"),
    [
        ("recipes.md", lambda: planrl.load_recipe().to_dict(), 13),
        ("method.md", lambda: planrl.load_recipe().to_dict(), 8),
        ("planner.md", lambda: signature(AITStar), 6),
        ("planner-arms.md", lambda: signature(ArmChecker), 3),
        ("sweeps.md", lambda: {"slurm": signature(Slurm)}, 2),
        ("robot.md", lambda: dataclasses.asdict(Cell()) | {"format": 1}, 9),
    ],
)
def test_the_stated_defaults_are_the_codes(name, defaults, least):
    stated, column = {}, None
    for line in (ROOT / "docs" / name).read_text("utf-8").splitlines():
        cells = [cell.strip() for cell in line.split("|")]
        if len(cells) < 3 or "Default" in cells:
            column = cells.index("Default") if "Default" in cells else None
        elif column and (row := re.fullmatch(PLAIN, f"{cells[1]} {cells[column]}")):
            stated[row[1]] = yaml.safe_load(row[2].strip("`"))
    tree = defaults()
    assert stated == {key: functools.reduce(dict.get, key.split("."), tree) for key in stated}
    assert len(stated) >= least


def test_the_manual_names_every_component():
    text = (ROOT / "docs" / "recipes.md").read_text("utf-8").partition("| Node |")[2]
    for kind in registry.kinds():
        (row,) = re.findall(rf"^\| `{kind}`.*", text, re.M)
        assert re.findall("`(.*?)`", row.split("|")[2]) == registry.names(kind)
