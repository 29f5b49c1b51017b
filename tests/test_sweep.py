import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from safetensors.torch import save
from toys import TINY

import planrl
from planrl.cli import main
from planrl.errors import InputError
from planrl.run_folder import RunFolder
from planrl.training.sweeps.grid import load_grid
from planrl.training.tensor_files import load_tensors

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
def local(tmp_path_factory):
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


def test_an_oversized_sweep_is_refused():
    hundred = ",".join(map(str, range(100)))
    with pytest.raises(InputError, match="10,000 runs; the limit is 5,000"):
        load_grid(words=[f"seed={hundred}", f"steps={hundred}"])


def test_a_failed_run_is_named_and_stops_no_other(local, tmp_path, capsys):
    folder = shutil.copytree(local, tmp_path / "sweep")
    shutil.rmtree(next(folder.glob("*seed1*")))
    words = [*SMALL, "seed=1", "perception.cameras=[wrist],[image]"]
    assert main(["sweep", *words, "--out", str(folder), "--jobs", "1"]) == 1
    assert "failed: perception: unknown camera 'wrist'" in capsys.readouterr().err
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
    assert "| planrl | coffee-push | 2 | 150 |" in capsys.readouterr().out
    assert len(list(tmp_path.iterdir())) == 8


@pytest.mark.skipif(not shutil.which("slurmctld", path="/usr/sbin"), reason="needs Slurm")
def test_slurm_gives_the_results_of_local_processes_even_if_it_preempts_a_run(
    local, tmp_path, monkeypatch
):
    pytest.importorskip("submitit")
    monkeypatch.setenv("PLANRL_CACHE", str(tmp_path / "cache"))
    cluster = Path(__file__).parents[1] / "scripts" / "local-slurm"
    folder, script = tmp_path / "on slurm, déjà", Path(__file__).with_name("preemption.py")
    words = [sys.executable, script, folder, *SMALL, "slurm.memory_gb=1"]
    subprocess.run([cluster, *words], check=True, timeout=600)
    assert results(folder) == results(local)
    assert len(list(folder.glob(".sweep/slurm/*_log.out"))) == 2
    starts = sorted(folder.glob(".sweep/*.starts"))
    alone, preempted = (file.read_text().splitlines() for file in starts)
    assert alone == preempted[:-1] == ["0 it never started"]
    steps, _, cause = preempted[-1].partition(" ")
    assert 0 < int(steps) < 150 and cause.startswith("stopped by SIGTERM")
