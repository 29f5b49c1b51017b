import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import warm
from foreign_env import words as foreign
from safetensors.torch import save
from toys import tiny_words

import planrl
from planrl import registry
from planrl.cli import main
from planrl.config.inputs import anchored
from planrl.errors import InputError
from planrl.experiments.sweeps import launchers
from planrl.experiments.sweeps.folders import assign_folders
from planrl.experiments.sweeps.grid import load_grid
from planrl.modes import ConstantMode
from planrl.runs import provenance
from planrl.runs.folder import RunFolder
from planrl.runs.tensor_files import load_tensors

TINY = tiny_words(overrides=[*foreign(), "steps=90"])
SMALL = (*TINY, "seed=0,1")
SWEEP = (sys.executable, "-m", "planrl", "sweep")


def results(folder):
    """Return each run's metrics and weights. A checkpoint's header holds its wall time too."""
    runs = [RunFolder(path.parent) for path in folder.glob("*/summary.json")]
    return {
        run.path.name: [run.metrics.read_bytes(), save(load_tensors(run.checkpoint)[0])]
        for run in runs
    }


@pytest.fixture(scope="module")
def warm_workers():
    """For sweeps in this process. Those in another start Python for each run, as users' do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(launchers, "subprocess", SimpleNamespace(run=warm.run, DEVNULL=None))
        yield


@pytest.fixture(scope="module")
def local(tmp_path_factory, foreign_package, warm_workers):
    folder = tmp_path_factory.mktemp("sweeps") / "a sweep's déjà vu"
    result = planrl.sweep(words=SMALL, out=folder)
    assert (len(result.finished), result.skipped, result.failed) == (2, 0, {})
    return folder


def test_a_file_and_words_give_every_combination(tmp_path):
    (tmp_path / "narrow.yaml").write_text("navigator.tolerance: 0.005")
    (tmp_path / "sweep.yaml").write_text(
        "recipe: [ibrl, narrow.yaml]\nseed: [7, 8]\nsteps: 9\nagent: {critics: [2, 5]}\n"
        "perception.cameras: [[image]]\nslurm: {partition: [short, long]}"
    )
    grid = load_grid(tmp_path / "sweep.yaml", ["seed=0,1,1"])
    found = [(r.name, r.nodes["agent"]["critics"], r.seed, r.steps) for r in grid.runs.values()]
    names, counts = ("ibrl", "narrow"), (2, 5)
    assert found == [(name, n, seed, 9) for name in names for n in counts for seed in (0, 1)]
    assert grid.slurm == {"partition": "short,long"}


def test_typed_values_and_a_files_paths_reach_the_runs_as_they_are_meant(tmp_path):
    demos = [run.demos for run in load_grid(words=["demos=a #2.hdf5,2024-01-05,4"]).runs.values()]
    assert demos == ["a #2.hdf5", "2024-01-05", 4]
    (tmp_path / "sweep.yaml").write_text("demos: [mug.hdf5, 4]")
    demos = [run.demos for run in load_grid(tmp_path / "sweep.yaml").runs.values()]
    assert demos == [str(tmp_path / "mug.hdf5"), 4]


def folders(out, *words, start=True):
    """Return the folders of a sweep's runs, and leave in each what a run first writes."""
    runs = assign_folders(load_grid(words=words).runs, out)
    for name, recipe in runs.items():
        if start and not (run := RunFolder(out / name)).path.exists():
            run.path.mkdir()
            run.recipe.write_text(anchored(recipe).to_yaml())
            provenance.write_provenance(run, recipe, provenance.take_stock(recipe, "simulator"))
    return list(runs)


def test_a_run_is_known_by_the_content_of_its_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("demos.hdf5").write_text("four")
    (first,) = folders(tmp_path, "demos=demos.hdf5")
    Path("demos.hdf5").rename("moved.hdf5")
    Path("demos.hdf5").write_text("one")
    assert first not in folders(tmp_path, "demos=demos.hdf5", "seed=0,1")
    assert folders(tmp_path, "demos=moved.hdf5") == [first]


def test_a_run_without_a_record_is_known_by_the_paths_of_its_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("demos.hdf5", "other.hdf5"):
        Path(name).write_text(name)
    ((name, recipe),) = load_grid(words=["demos=demos.hdf5"]).runs.items()
    Path(name).mkdir()
    Path(name, "recipe.yaml").write_text(recipe.to_yaml())
    assert folders(tmp_path, "demos=demos.hdf5") == [name] != folders(tmp_path, "demos=other.hdf5")


def test_only_what_changes_results_makes_another_run(tmp_path, monkeypatch):
    def use(constructor):
        mode = type("Mode", (ConstantMode,), {"__init__": constructor})
        monkeypatch.setitem(registry._COMPONENTS["modenet"], "constant", mode)

    use(lambda self, *, value=0.0: None)
    first = folders(tmp_path, "modenet=constant")
    use(lambda self, *, value=0.0, novelty=1: None)
    assert folders(tmp_path, "modenet=constant", "evaluation.videos=0,1", "logger=wandb") == first
    assert folders(tmp_path, "modenet=constant", "modenet.novelty=2") != first
    use(lambda self, *, value=0.5, novelty=1: None)
    assert folders(tmp_path, "modenet=constant") != first


def test_a_component_that_the_runs_could_not_see_is_refused_first(tmp_path, monkeypatch):
    monkeypatch.setitem(registry._COMPONENTS["modenet"], "mine", ConstantMode)
    with pytest.raises(InputError, match="'mine' is registered in this process only"):
        planrl.sweep(words=["modenet=oracle,mine"], out=tmp_path / "sweep")
    assert not (tmp_path / "sweep").exists()


@pytest.mark.parametrize("name", ["two\nlines", "100%j"])
def test_a_folder_that_a_batch_script_cannot_name_is_refused(name, tmp_path, monkeypatch):
    pytest.importorskip("submitit")
    monkeypatch.setattr(shutil, "which", lambda _: "sbatch")
    with pytest.raises(InputError, match="Slurm cannot write to") as caught:
        planrl.sweep(out=tmp_path / name, slurm=True)
    assert "\n" not in str(caught.value) and not list(tmp_path.iterdir())


def test_an_oversized_sweep_is_refused():
    hundred = ",".join(map(str, range(100)))
    with pytest.raises(InputError, match="10,000 runs; the limit is 5,000"):
        load_grid(words=[f"seed={hundred}", f"steps={hundred}"])


def test_a_failed_run_is_named_and_stops_no_other(local, tmp_path, capsys):
    folder = shutil.copytree(local, tmp_path / "sweep")
    shutil.rmtree(next(folder.glob("*seed1*")))
    words = [*TINY, "seed=1", "env.image=wrist,null"]
    assert main(["sweep", *words, "--out", str(folder), "--jobs", "1"]) == 1
    assert "failed: env: image: unknown key 'wrist'" in capsys.readouterr().err
    assert results(folder) == results(local)


def test_a_killed_sweep_repeats_no_finished_run(local, tmp_path):
    command = [*SWEEP, *SMALL, "--out", tmp_path, "--jobs", "1"]
    with subprocess.Popen(command, start_new_session=True) as process:
        while len(list(tmp_path.glob("*/recipe.yaml"))) < 2 and process.poll() is None:
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    (finished,) = tmp_path.glob("*/summary.json")
    written = finished.stat().st_mtime_ns

    assert planrl.sweep(words=SMALL, out=tmp_path).skipped == 1
    assert finished.stat().st_mtime_ns == written
    assert results(tmp_path) == results(local)


def test_one_report_command_covers_a_sweep(local, tmp_path, capsys):
    assert main(["report", str(local), "--out", str(tmp_path)]) == 0
    assert "| planrl | lift | 2 | 90 |" in capsys.readouterr().out
    assert len(list(tmp_path.iterdir())) == 8


@pytest.mark.skipif(not shutil.which("slurmctld", path="/usr/sbin"), reason="needs Slurm")
def test_slurm_gives_the_results_of_local_processes_even_if_it_preempts_a_run(
    local, tmp_path, monkeypatch
):
    pytest.importorskip("submitit")
    monkeypatch.setenv("PLANRL_CACHE", str(tmp_path / "cache"))
    cluster = Path(__file__).parents[2] / "scripts" / "local-slurm"
    folder, script = (
        tmp_path / "on slurm, déjà",
        Path(__file__).parents[1] / "support/preemption.py",
    )
    words = [sys.executable, script, folder, *SMALL, "slurm.memory_gb=1"]
    subprocess.run([cluster, *words], check=True, timeout=600)
    assert results(folder) == results(local)
    assert len(list(folder.glob(".sweep/slurm/*_log.out"))) == 2
    starts = sorted(folder.glob(".sweep/*.starts"))
    alone, preempted = (file.read_text().splitlines() for file in starts)
    assert alone == preempted[:-1] == ["0 it never started"]
    steps, _, cause = preempted[-1].partition(" ")
    assert 0 < int(steps) < 90 and cause.startswith("stopped by SIGTERM")
