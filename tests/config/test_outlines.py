"""Recipes are checked against the components' source. The imported classes are the answer."""

import gc
import inspect
import subprocess
import sys

import pytest

from planrl import registry
from planrl.config.recipe import SUPPLIED, outline
from planrl.config.signatures import parameters
from planrl.importing import resolve

COMPONENTS = [(kind, name) for kind in registry.kinds() for name in registry.names(kind)]


def declared(component):
    return [
        each.replace(annotation=each.empty) if each.name in SUPPLIED else each
        for each in parameters(component).values()
    ]


@pytest.mark.parametrize(("kind", "name"), COMPONENTS)
def test_an_outline_declares_what_its_class_does(kind, name):
    read, imported = outline(kind, name), registry.lookup(kind, name)
    assert declared(read) == declared(imported)
    assert inspect.getdoc(read) == inspect.getdoc(imported)


def test_checking_any_component_imports_no_learning_framework_or_simulator():
    program = f"""
import sys
import planrl
from planrl.config.recipe import outline, settable

planrl.load_recipe().to_yaml()
for kind, name in {[pair for pair in COMPONENTS if registry.address(*pair)]}:
    settable(outline(kind, name))
print(sorted({{"torch", "mujoco", "scipy"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr


@pytest.mark.parametrize("word", ["agent.critic=5", "replay.n_step=0", "demos=typo.hdf5"])
def test_train_refuses_a_recipe_before_it_imports_torch(word, tmp_path):
    program = f"""
import sys
from planrl.cli import main

print(main(["train", {word!r}]), "torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=tmp_path)
    assert done.stdout.split() == [b"2", b"False"], done.stderr
    assert word.partition("=")[0].encode() in done.stderr


@pytest.mark.parametrize("collecting", [True, False])
def test_a_failed_import_leaves_the_garbage_collector_as_it_was(collecting):
    (gc.enable if collecting else gc.disable)()
    try:
        with pytest.raises(ImportError):
            resolve("planrl.no_such_module:Thing")
        assert (gc.isenabled(), gc.get_freeze_count()) == (collecting, 0)
    finally:
        gc.enable()
