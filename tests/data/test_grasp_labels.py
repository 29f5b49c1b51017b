"""Labels from demonstrations and a survey, against the twin's truth."""

from dataclasses import replace

import numpy as np
import pytest

import planrl
from planrl import cli
from planrl.data.cameras import calibrate
from planrl.data.corrections import correct, read_events, write_events
from planrl.data.cutting import interaction_only
from planrl.data.demonstrations import record_demonstrations
from planrl.data.episode import Episode
from planrl.data.grasp_labels import GraspLabeller
from planrl.data.grasps import Event, find_events
from planrl.data.survey import Survey
from planrl.datasets.episode_files import write_episodes
from planrl.envs.ur3e.env import UR3eEnv
from planrl.errors import InputError
from planrl.training.evaluation import run_episode


@pytest.fixture(scope="module")
def recorded():
    """A survey and four demonstrations of `pick-and-place`, and where things stood in them."""
    with UR3eEnv("pick-and-place") as env:
        survey = [episode for episode, _ in Survey(count=400).gather(env, [0])]
        demonstrations = record_demonstrations(env, 4, range(4))
        truth = []
        for seed in range(4):
            env.reset(seed=seed)
            points = np.array([env.rig.object_position, env.rig.data.mocap_pos[0]])
            cameras = env.rig._renderers.items()
            pixels = {key: each.project(env.rig.data, points) for key, each in cameras}
            truth.append((points, pixels))
    return survey, demonstrations, truth


@pytest.fixture(scope="module")
def frames(recorded):
    return GraspLabeller(places=True).label(recorded[0] + recorded[1])


def test_labels_lie_where_the_objects_are_and_where_the_cameras_show_them(recorded, frames):
    survey, _, truth = recorded
    assert {key: camera.on_hand for key, camera in frames.cameras.items()} == {
        "wrist": True,
        "environment": False,
    }
    for index, (points, pixels) in enumerate(truth, len(survey)):
        first = np.flatnonzero(frames.episodes == index)[0]
        np.testing.assert_allclose(frames.points[first, :, :2], points[:, :2], atol=0.012)
        for camera, expected in pixels.items():
            np.testing.assert_allclose(frames.pixels[camera][first], expected, atol=0.1)


def test_a_demonstration_has_two_stages_with_a_waypoint_each(recorded, frames):
    rows = frames.episodes == len(recorded[0])
    modes, waypoints = frames.modes[rows], frames.waypoints[rows]
    assert [modes[0], *modes[1:][np.diff(modes)]] == [False, True, False, True]
    toy, block = recorded[2][0][0]
    np.testing.assert_allclose(waypoints[0], (*toy[:2], 0.016 + 0.05), atol=0.012)
    np.testing.assert_allclose(waypoints[-5], (*block[:2], 0.058 + 0.05), atol=0.012)


def test_without_a_demonstration_nothing_says_where_the_goal_is(recorded):
    with pytest.raises(InputError, match="no demonstration sets the object down"):
        GraspLabeller(places=True).label(recorded[0])


def test_a_camera_that_sees_nothing_or_nonsense_is_named():
    rng = np.random.default_rng(0)
    places, hands = rng.uniform(-0.1, 0.1, (40, 2)), np.zeros((40, 3))
    frames = np.full((40, 48, 48, 3), 100, np.uint8)
    with pytest.raises(InputError, match="the wrist camera saw the object 0 times"):
        calibrate("wrist", frames, places, hands)
    for frame, (row, column) in zip(frames, rng.integers(2, 40, (40, 2)), strict=True):
        frame[row : row + 5, column : column + 5] = 255
    with pytest.raises(InputError, match="no one position of the wrist camera"):
        calibrate("wrist", frames, places, hands)


def test_labels_can_be_looked_at_and_corrected(recorded, frames, tmp_path):
    survey, demonstrations, _ = recorded
    for name, episodes in {"survey": survey, "demos": demonstrations}.items():
        write_episodes(tmp_path / f"{name}.hdf5", episodes, {"task": "pick-and-place"})
    words = f"demos={tmp_path}/demos.hdf5", f"frames.files=[{tmp_path}/survey.hdf5]"
    out = tmp_path / "labels"
    assert cli.main(["robot", "labels", "task=pick-and-place", *words, "--out", str(out)]) == 0
    assert {file.name for file in out.iterdir()} == {"labels.csv", "wrist.png", "environment.png"}

    moved, dropped = len(survey), len(survey) + 1
    lines = [line.split(",") for line in (out / "labels.csv").read_text().splitlines()]
    for cells in lines:
        if cells[0] == str(moved) and cells[2] == "release":
            cells[3] = "-0.25"
        if cells[0] == str(dropped):
            cells[6] = "No"
    text = "\r\n".join(",".join(cells) for cells in lines).upper()
    (out / "labels.csv").write_text(text, encoding="utf-8-sig", newline="")
    labeller = GraspLabeller(places=True, corrections=str(out / "labels.csv"))
    corrected = labeller.label(survey + demonstrations)
    assert (corrected.points[corrected.episodes == moved, 1, 0] == -0.25).all()
    assert dropped in frames.episodes
    assert dropped not in corrected.episodes


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("use", "used", "should start with the columns"),
        ("0.1", "0,1", "line 2 has more cells"),
        ("0.1", "nan", "line 2"),
        ("0.1", "100", "line 2: .* metres"),
        ("grasp", "grab", "grasp or release"),
        ("yes", "maybe", "yes or no"),
        (",2\n", ",2\n0,4,grasp,0,0,0,no\n", "line 3: .* twice"),
        (",r0123456789", ",", "line 2: .* recording"),
        (",2\n", ",3\n", "has format 3"),
    ],
)
def test_a_broken_table_of_corrections_is_refused_with_the_cause(tmp_path, old, new, cause):
    path = tmp_path / "labels.csv"
    events = [Event(0, 4, "grasp", (0.1, -0.2, 0.3), recording="r0123456789")]
    write_events(path, events)
    assert read_events(path) == events
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_events(path)


def test_corrections_for_other_recordings_are_refused():
    with pytest.raises(InputError, match="step 5 of episode 0"):
        correct([Event(0, 4, "grasp", (0, 0, 0))], [Event(0, 5, "grasp", (0, 0, 0))])


def grasp_at(x):
    """An episode that grasps in step 4, wherever that is."""
    proprio = np.tile(np.float32([x, 0, 0.016, 1]), (8, 1))
    return Episode({"proprio": proprio, "holding": np.float32(np.arange(8)[:, None] >= 4)})


def test_a_correction_stays_with_its_recording_when_the_list_changes(tmp_path):
    path, (first, second, other) = tmp_path / "labels.csv", map(grasp_at, (-0.25, -0.4, -0.3))
    write_events(path, [replace(find_events([first, second])[1], position=(-0.41, 0, 0.016))])
    labeller = GraspLabeller(corrections=str(path))
    assert [event.position[0] for event in labeller.events([second, first])] == [-0.41, -0.25]
    with pytest.raises(InputError, match="in none of these recordings"):
        labeller.events([first, other])


def test_a_table_of_format_1_holds_unless_it_may_be_of_other_recordings(tmp_path):
    path, (first, second) = tmp_path / "labels.csv", map(grasp_at, (-0.25, -0.4))
    path.write_text("episode,step,event,x,y,z,use\n1,4,grasp,-0.41,0,0.016,yes\n")
    labeller = GraspLabeller(corrections=str(path))
    assert [event.position[0] for event in labeller.events([first, second])] == [-0.25, -0.41]
    with pytest.raises(InputError, match="by over 5 cm, and name no recording"):
        labeller.events([second, first])


def test_cutting_folds_navigation_and_its_reward_into_the_step_before():
    rewards = np.zeros(16, np.float32)
    rewards[9] = 1
    episode = Episode({"x": np.arange(17)}, np.arange(16)[:, None], rewards, terminated=True)
    cut = interaction_only(episode, np.isin(np.arange(17), [4, 15]))
    assert cut.observations["x"].tolist() == [2, 3, 4, 5, 6, 13, 14, 15, 16]
    assert cut.actions[:, 0].tolist() == [2, 3, 4, 5, 6, 13, 14, 15]
    assert cut.rewards.tolist() == [0, 0, 0, 0, 1, 0, 0, 0]


def test_a_short_run_learns_to_find_and_lift_the_block(tmp_path):
    words = ["task=lift", "steps=100", "frames.count=600", "bc.updates=600"]
    words += ["perception.crop_updates=400", "perception.updates=80"]
    words += ["evaluation.episodes=2", "evaluation.videos=1"]
    run = planrl.train(planrl.load_recipe(overrides=words), tmp_path / "run")
    summary = run.read_summary()
    assert list(summary["success"]) == ["train", "objects", "objects_gripper", "hard"]
    assert 600 <= summary["label_steps"] < 720
    assert summary["privileged"] == []

    system = planrl.load_system(run.path)
    with system.deploy(system.make_env()) as env:
        for seed in range(5):
            observation, _ = env.reset(seed=seed)
            miss = observation["points"][0] - env.unwrapped.rig.object_position
            assert np.linalg.norm(miss) < 0.01
        assert sum(run_episode(env, system.parts["bc"], seed, {}) for seed in range(5)) >= 4
