"""Checks planrl's import and export against robomimic itself, which is too heavy for the tests.

Usage: python benchmarks/datasets/check_robomimic.py PLANRL

Run it with a Python that has robomimic 0.5 and robosuite 1.5. PLANRL is the path of the `planrl`
command, which may be in another environment.
"""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
import robomimic
import torch
from numpy.testing import assert_allclose
from robomimic.config import config_factory
from robomimic.scripts.train import train
from robomimic.utils import env_utils, file_utils

BASE = np.array([-0.56, 0, 0.912])
"""The Panda's base in robosuite's world, in metres."""


def demos(*words: object) -> None:
    subprocess.run([sys.argv[1], "demos", *map(str, words)], check=True)


def train_on(
    path: Path, low_dim: Sequence[str], rgb: Sequence[str] = (), rollouts: bool = False
) -> None:
    config = config_factory("bc")
    with config.values_unlocked():
        config.experiment.rollout.update(enabled=rollouts, n=1, horizon=5, rate=1)
        config.experiment.render_video = False
        config.experiment.logging.terminal_output_to_txt = False
        config.experiment.logging.log_tb = False
        config.experiment.epoch_every_n_steps = 3
        config.train.data, config.train.output_dir = [{"path": str(path)}], f"{path}-run"
        config.train.num_epochs, config.train.batch_size = 1, 8
        config.observation.modalities.obs.low_dim = list(low_dim)
        config.observation.modalities.obs.rgb = list(rgb)
    config.lock()
    train(config, torch.device("cpu"))
    print(f"robomimic {robomimic.__version__} trained on {path.name}")


def export(folder: Path, task: str) -> tuple[Path, Path]:
    ours, theirs = folder / f"{task}.hdf5", folder / f"{task}-export.hdf5"
    demos("generate", f"task={task}", "profile=state", "--episodes", 2, "--out", ours)
    demos("export", ours, "--format", "robomimic", "--out", theirs)
    return ours, theirs


def check_playback(path: Path) -> None:
    """Play each episode's actions in robomimic's environment, from its model and first state."""
    env = env_utils.create_env_from_metadata(file_utils.get_env_metadata_from_dataset(str(path)))
    with h5py.File(path) as file:
        for name, demo in file["data"].items():
            env.reset_to({"model": demo.attrs["model_file"], "states": demo["states"][0]})
            hands = [env.step(action)[0]["robot0_eef_pos"] - BASE for action in demo["actions"]]
            error = np.abs(hands - demo["next_obs/proprio"][:, :3]).max()
            print(f"{path.name}, {name}: played back to within {1000 * error:.1f} mm")
            assert error < 0.01


def check_round_trip(ours: Path, theirs: Path, task: str) -> Path:
    """Have robomimic make its own observations from an export, and import the result."""
    low_dim, again = theirs.with_stem(f"{task}-low-dim"), theirs.with_stem(f"{task}-again")
    script = [sys.executable, "-m", "robomimic.scripts.dataset_states_to_obs"]
    subprocess.run([*script, "--dataset", theirs, "--output_name", low_dim.name], check=True)
    demos("import", low_dim, f"task={task}", "profile=state", "--out", again)
    with h5py.File(ours) as first, h5py.File(low_dim) as second, h5py.File(again) as third:
        for name, demo in first["data"].items():
            hands = second["data"][name]["obs/robot0_eef_pos"] - BASE
            assert_allclose(hands, demo["obs/proprio"][:, :3], atol=1e-5)
            assert second["data"][name]["rewards"][-1] == 1
            assert_allclose(third["data"][name]["truth/objects"], demo["truth/objects"], atol=2e-3)
    print(f"{task}: robomimic's observations agree, and its file imports to the same poses")
    return low_dim


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for path in export(Path(name), "box-close"):
            train_on(path, ["proprio"], ["image"])
        for task in ("robosuite-lift", "robosuite-door"):
            ours, theirs = export(Path(name), task)
            train_on(theirs, ["proprio", "orientation", "object_poses"])
            check_playback(theirs)
            train_on(
                check_round_trip(ours, theirs, task), ["robot0_eef_pos", "object"], rollouts=True
            )
