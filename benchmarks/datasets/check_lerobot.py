"""Checks planrl's import and export against LeRobot itself, which is too heavy for the tests.

Usage: python benchmarks/datasets/check_lerobot.py PLANRL

Run it with a Python that has `lerobot[dataset]` and h5py. PLANRL is the path of the `planrl`
command, which may be in another environment.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import lerobot
import numpy as np
import torch
from lerobot.configs import FeatureType, NormalizationMode
from lerobot.datasets.dataset_tools import split_dataset
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.processor import NormalizerProcessorStep
from lerobot.processor.converters import batch_to_transition, transition_to_batch
from lerobot.utils.feature_utils import dataset_to_policy_features
from numpy.testing import assert_allclose

DEPTH_LENGTHS = (3, 40, 7, 12, 4, 31, 8, 9)


def demos(*words: object) -> None:
    subprocess.run([sys.argv[1], "demos", *map(str, words)], check=True)


def load(root: Path) -> LeRobotDataset:
    return LeRobotDataset("planrl/check", root=root, depth_output_unit="m", video_backend="pyav")


def columns(dataset: LeRobotDataset) -> dict[str, torch.Tensor]:
    rows = [dataset[index] for index in range(len(dataset))]
    keys = dataset_to_policy_features(dataset.features)
    return {key: torch.stack([row[key] for row in rows]) for key in keys}


def stored(path: Path, key: str) -> np.ndarray:
    with h5py.File(path) as file:
        return np.concatenate([file[f"data/demo_{n}/{key}"] for n in range(len(file["data"]))])


def normalised(dataset: LeRobotDataset, mode: NormalizationMode) -> dict[str, np.ndarray]:
    """Return each feature after LeRobot's normaliser, as `[N, channels]`."""
    features = dataset_to_policy_features(dataset.features)
    step = NormalizerProcessorStep(features, dict.fromkeys(FeatureType, mode), dataset.meta.stats)
    batch = transition_to_batch(step(batch_to_transition(columns(dataset))))
    rows = {key: batch[key].reshape(len(dataset), features[key].shape[0], -1) for key in features}
    return {key: row.transpose(1, 2).flatten(0, 1).double().numpy() for key, row in rows.items()}


def check_export(root: Path, fps: float) -> LeRobotDataset:
    """Load, split and normalise it."""
    dataset = load(root)
    assert dataset.fps == fps, dataset.fps
    parts = split_dataset(dataset, {"train": 0.5, "valid": 0.5}, f"{root}-split")
    assert sum(map(len, parts.values())) == len(dataset)
    for part in (dataset, *(load(Path(f"{root}-split", name)) for name in parts)):
        for key, rows in normalised(part, NormalizationMode.MEAN_STD).items():
            varied = rows.std(axis=0) > 1e-3
            assert_allclose(rows.mean(axis=0)[varied], 0, atol=1e-3, err_msg=key)
            assert_allclose(rows.std(axis=0)[varied], 1, atol=1e-3, err_msg=key)
        for key, rows in normalised(part, NormalizationMode.QUANTILES).items():
            low, high = np.quantile(rows[:, rows.std(axis=0) > 1e-3], (0.01, 0.99), axis=0)
            if part is dataset:
                assert_allclose([-low, high], 1, atol=0.01, err_msg=key)
            assert np.isfinite(rows).all(), key  # Of a split, LeRobot keeps only bounds.
    print(f"{root.name}: {len(dataset)} frames at {fps} Hz load, split and normalise")
    return dataset


def check_generated(folder: Path, task: str, camera: str, fps: float) -> None:
    ours, theirs = folder / f"{task}.hdf5", folder / task
    demos("generate", f"task={task}", "--episodes", 4, "--out", ours)
    demos("export", ours, "--format", "lerobot", "--out", theirs)
    found = columns(check_export(theirs, fps))
    assert_allclose(found["action"], stored(ours, "actions"))
    frames = found[f"observation.images.{camera}"].permute(0, 2, 3, 1)
    assert_allclose(255 * frames, stored(ours, f"obs/{camera}"), atol=1e-3)


def check_poses(folder: Path) -> None:
    """The objects' true poses are there by name, and are not among a policy's inputs."""
    ours, theirs, key = folder / "stack.hdf5", folder / "stack", "complementary_info.object_poses"
    demos("generate", "task=robosuite-stack", "profile=state", "--episodes", 4, "--out", ours)
    demos("export", ours, "--format", "lerobot", "--out", theirs)
    dataset = check_export(theirs, 20)
    assert key not in dataset_to_policy_features(dataset.features)
    assert dataset.features[key]["names"][7] == "green_cube.x"
    assert_allclose(dataset[0][key], stored(ours, "truth/objects")[0].ravel())
    assert_allclose(columns(dataset)["observation.orientation"], stored(ours, "obs/orientation"))


def check_depth(folder: Path) -> None:
    """Have LeRobot record depth in every way that it can, then import and export that."""
    keys = {
        f"observation.images.{kind}_{unit}": (kind, unit)
        for kind in ("video", "image")
        for unit in ("m", "mm")
    }
    picture = {"shape": (64, 64, 1), "names": ["height", "width", "channels"]}
    features = {
        key: picture | {"dtype": kind, "info": {"is_depth_map": True}}
        for key, (kind, _) in keys.items()
    }
    features["action"] = {"dtype": "float32", "shape": (4,), "names": None}
    dataset = LeRobotDataset.create("planrl/check", 30, features, root=folder / "depth")
    rng, truth = np.random.default_rng(0), []
    for length in DEPTH_LENGTHS:
        scene = rng.integers(300, 3000, (64, 64, 1))
        for step in range(length):
            millimetres = (scene + 10 * step).astype(np.uint16)
            truth.append((millimetres / 1000).astype(np.float32))
            maps = {"m": truth[-1], "mm": millimetres}
            row = {key: maps[unit] for key, (_, unit) in keys.items()}
            dataset.add_frame(row | {"action": rng.random(4, np.float32), "task": "Measure it"})
        dataset.save_episode(parallel_encoding=False)
    dataset.finalize()

    ours = folder / "depth.hdf5"
    demos("import", folder / "depth", "--out", ours)
    demos("export", ours, "--format", "lerobot", "--fps", 12.5, "--out", folder / "depth-again")
    again = columns(check_export(folder / "depth-again", 12.5))
    for key in keys:
        metres = stored(ours, f"obs/{key}")
        error = np.abs(metres - truth).max()
        print(f"{key}: at most {1000 * error:.2f} mm from what was recorded")
        assert error < (0.0012 if "video" in key else 1e-6)  # Half a step of the video's codes.
        assert_allclose(again[key].permute(0, 2, 3, 1), metres)


if __name__ == "__main__":
    print("LeRobot", lerobot.__version__)
    with tempfile.TemporaryDirectory() as name:
        check_generated(Path(name), "box-close", "image", 40)
        check_generated(Path(name), "lift", "wrist", 6)
        check_poses(Path(name))
        check_depth(Path(name))
