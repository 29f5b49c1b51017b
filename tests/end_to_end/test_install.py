"""The built package, in a new virtual environment outside the checkout, with no display."""

import importlib.util
import itertools
import json
import os
import re
import shutil
import site
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from toys import TINY, tiny_words

from planrl.runs.folder import RunFolder

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def call(*command, folder):
    hidden = ("DISPLAY", "MUJOCO_GL", "PYOPENGL_PLATFORM", "PYTHONPATH")
    environment = {key: value for key, value in os.environ.items() if key not in hidden}
    # Optimising the native parts would take most of these tests' time.
    environment |= {"SKBUILD_CMAKE_BUILD_TYPE": "None"}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def install(folder, *words):
    """Return the `python` of a new environment, in which pip has installed `words`."""
    venv.create(folder / "env", symlinks=True)
    python = folder / "env" / "bin" / "python"
    pip = "-m", "pip", "--python", python, "install", "--no-deps"
    call(sys.executable, *pip, *words, folder=folder)
    # Borrow the dependencies, which are gigabytes. An editable planrl among them stays inactive.
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    where = call(
        python, "-c", "import planrl.config.merging as x; print(x.RECIPES.resolve())", folder=folder
    )
    assert Path(where.strip()).is_relative_to(packages.resolve())
    return python


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """A folder whose `env` has planrl from a git URL, and whose `cache` has pip's wheel of it.

    The repository holds the sdist's files, so that one compilation tries all three forms.
    """
    folder = tmp_path_factory.mktemp("git")
    call(sys.executable, "-m", "build", "--sdist", "--outdir", folder, ROOT, folder=folder)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "sdist", filter="data")
    (source,) = (folder / "sdist").iterdir()
    git = "git", "-c", "user.name=planrl", "-c", "user.email=", "-c", "commit.gpgsign=false"
    for words in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "sdist"]):
        call(*git, *words, folder=source)
    commit = call(*git, "rev-parse", "HEAD", folder=source).strip()  # pip keeps no branch's wheel.
    install(folder, "--cache-dir", folder / "cache", f"git+{source.as_uri()}@{commit}")
    shutil.rmtree(source)
    return folder


def train(python, recipe, *words, folder):
    """Train briefly, and return the run's folder."""
    call(python.with_name("planrl"), "train", recipe, *words, folder=folder)
    (summary,) = folder.glob("runs/*/summary.json")
    assert json.loads(summary.read_text())["env_steps"] == 40
    return summary.parent


def test_a_package_from_git_finds_its_recipes_and_trains_on_robosuite(from_git, tmp_path):
    if importlib.util.find_spec("robosuite") is None:
        pytest.skip("needs robosuite")
    words = tiny_words(overrides=["task=robosuite-lift", "profile=state", "evaluation.videos=1"])
    run = train(from_git / "env" / "bin" / "python", "planrl", *words, folder=tmp_path)
    assert json.loads((run / "summary.json").read_text())["stages"] == ["move cube"]
    assert RunFolder(run).video.stat().st_size


def test_a_wheel_trains_with_the_example_plugin_and_ships_its_contract(from_git, tmp_path):
    plugin = shutil.copytree(ROOT / "examples" / "plugin", tmp_path / "plugin")
    (wheel,) = from_git.glob("cache/**/planrl-*.whl")
    python = install(tmp_path, wheel, plugin)
    (plugin / "planrl_crane.py").unlink()  # Only the installed copy may be found.
    assert "crane (planrl-crane)" in call(python.with_name("planrl"), "list", folder=tmp_path)
    run = train(python, plugin / "crane.yaml", *TINY, folder=tmp_path)
    assert "name: crane\n  rise: 0.03" in (run / "recipe.yaml").read_text()
    assert "4 passed" in call(python, "-m", "pytest", "test_crane.py", folder=plugin)


def test_wheels_are_built_for_the_python_that_is_required_and_tested():
    built = re.findall(r"cp3(\d+)-", (ROOT / ".github/workflows/ci.yml").read_text())
    admitted = SpecifierSet(PROJECT["requires-python"])
    lowest = next(minor for minor in range(30) if f"3.{minor}" in admitted)
    assert built == [str(lowest)]
    assert (ROOT / ".python-version").read_text() == f"3.{lowest}\n"


def test_all_that_users_install_has_a_lowest_version_to_test():
    extras = [group for name, group in PROJECT["optional-dependencies"].items() if name != "dev"]
    for line in itertools.chain(PROJECT["dependencies"], *extras):
        assert {">=", "=="} & {bound.operator for bound in Requirement(line).specifier}, line


def test_no_test_is_skipped_for_a_package_that_is_installed_but_broken():
    """`importorskip` takes a module that was built for another NumPy for a missing one."""
    sources = "".join(path.read_text() for path in ROOT.glob("tests/**/*.py"))
    for module in set(re.findall(r'importorskip\("([\w.]+)"', sources)):
        if importlib.util.find_spec(module.partition(".")[0]):
            importlib.import_module(module)
