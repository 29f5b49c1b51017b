"""Files that robosuite's own collection code writes, and planrl's exports of its tasks."""

import json
import runpy
import shutil
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from planrl import InputError, load_demonstrations, open_dataset, write_dataset
from planrl.cli import main
from planrl.datasets.recording import expert_episodes
from planrl.datasets.states import without_states
from planrl.envs.robosuite.env import RobosuiteEnv

COLLECTOR = Path(__file__).parents[3] / "benchmarks" / "datasets" / "collect_robosuite.py"
BASE = np.array([-0.56, 0, 0.912])
CUBE = slice(10, 13)
"""Its position in Lift's states, after the time and the robot's nine joints."""
LIFTED = 0.84
"""The height at which robosuite's test passes."""


@pytest.fixture(scope="module")
def collector(robosuite):
    return runpy.run_path(str(COLLECTOR))


@pytest.fixture(scope="module")
def collected(collector, make, tmp_path_factory):
    collector["collect"](make("lift"), path := tmp_path_factory.mktemp("raw") / "demo.hdf5", 2)
    return path


@pytest.fixture
def raw(collected, tmp_path):
    """A copy of robosuite's file, open for editing."""
    with h5py.File(shutil.copy(collected, tmp_path), "a") as file:
        yield file


@pytest.fixture
def load(raw, make):
    def load():
        raw.flush()
        shutil.copy(raw.filename, path := Path(raw.filename).with_name("edited.hdf5"))
        return load_demonstrations(path, make("lift"), truth=["objects"])

    return load


def first_success(demo):
    return int(np.argmax(demo["states"][:, CUBE][:, 2] > LIFTED))


def rewrite(demo, **columns):
    for key, column in columns.items():
        demo.pop(key, None)
        demo[key] = column


def cut(demo, steps):
    rewrite(demo, states=demo["states"][:steps], actions=demo["actions"][:steps])


def test_a_raw_file_gives_the_stored_poses_up_to_the_first_success(raw, load):
    for episode, demo in zip(load(), raw["data"].values(), strict=True):
        steps = first_success(demo)
        assert episode.rewards.tolist() == [0] * (steps - 1) + [1]
        np.testing.assert_allclose(episode.actions, demo["actions"][:steps], atol=1e-6)
        cubes, stored = episode.truth["objects"][:, 0, :3], demo["states"][: steps + 1, CUBE] - BASE
        np.testing.assert_allclose(cubes[8:], stored[8:], atol=1e-6)
        assert np.linalg.norm(episode.observations["proprio"][-1, :3] - cubes[-1]) < 0.02
        # robosuite drops the cube, and a live episode starts with it at rest.
        assert np.ptp(stored[:8, 2]) > 0.005 > 5 * np.ptp(cubes[:8, 2])


def test_the_final_frame_is_simulated_and_a_near_miss_is_no_success(raw, load, capsys):
    whole, (kept, missed) = load()[0], raw["data"].values()
    cut(kept, first_success(kept))
    cut(missed, first_success(missed) - 1)
    (episode,) = load()
    np.testing.assert_allclose(episode.truth["objects"], whole.truth["objects"], atol=1e-3)
    assert "1 of 2 episodes fail in replay" in capsys.readouterr().err
    cut(kept, 20)
    with pytest.raises(InputError, match="none of its 2 episodes succeeds"):
        load()


def test_without_the_simulator_no_success_is_assumed_and_an_import_still_trains(
    collected, make, tmp_path
):
    assert not any(episode.terminated for episode in open_dataset(collected))
    assert main(["demos", "import", str(collected), "--out", str(tmp_path / "ours.hdf5")]) == 0
    assert len(load_demonstrations(tmp_path / "ours.hdf5", make("lift"))) == 2


@pytest.mark.parametrize(
    ("rewards", "kept"),
    [
        (lambda lifted, number: lifted, 2),
        (lambda lifted, number: lifted * number, 1),
        (lambda lifted, number: 0.3 + 0.7 * lifted, 2),
    ],
    ids=["sparse", "one is marked as a failure", "shaped"],
)
def test_robomimics_observations_give_way_to_live_ones(rewards, kept, raw, load, collector):
    for number, demo in enumerate(raw["data"].values()):
        lifted = np.arange(len(demo["actions"])) >= first_success(demo) - 1
        frames = np.zeros((len(lifted), 8, 8, 3), np.uint8)
        rewrite(demo, rewards=rewards(lifted, number), **{"obs/agentview_image": frames})
    collector["convert"](raw.filename)
    episodes = load()
    assert [set(each.observations) for each in episodes] == [{"proprio", "orientation"}] * kept


def test_a_failure_with_a_reward_is_left_out(raw, load):
    cut(raw["data/demo_1"], 20)
    for demo in raw["data"].values():
        rewrite(demo, rewards=np.eye(len(demo["actions"]))[-1])
    assert [*map(len, load())] == [first_success(raw["data/demo_2"])]


def test_states_recorded_without_a_camera_give_its_live_frames(make, tmp_path):
    write_dataset(tmp_path / "a.hdf5", expert_episodes(make("lift"), 1, count()), {})
    with RobosuiteEnv("robosuite-lift", cameras=("agentview",), size=48) as env:
        (replayed,) = load_demonstrations(tmp_path / "a.hdf5", env)
        (live,) = expert_episodes(env, 1, count())
    np.testing.assert_equal(replayed.observations, live.observations)


def stating(arm=(), **changes):
    def edit(data):
        info = json.loads(data.attrs["env_info"])
        info["controller_configs"]["body_parts"]["right"].update(arm)
        data.attrs["env_info"] = json.dumps(info | changes)

    return edit


def modelling(old, new):
    def edit(data):
        for demo in data.values():
            assert old in demo.attrs["model_file"]
            demo.attrs["model_file"] = demo.attrs["model_file"].replace(old, new)

    return edit


def changing(key, change):
    return lambda data: [rewrite(demo, **{key: change(demo[key][()])}) for demo in data.values()]


REFUSED = {
    "of the task 'stack', not 'robosuite-lift'": lambda data: data.attrs.update(env="Stack"),
    "robot is UR5e, not Panda: set env.robot=UR5e": stating(robots="UR5e"),
    "robot is Panda and Panda": stating(robots=["Panda", "Panda"]),
    "gripper is Robotiq85Gripper": stating(gripper_types="Robotiq85Gripper"),
    "control_freq is 10, not 20": stating(control_freq=10),
    "controller is 'JOINT_VELOCITY'": stating({"type": "JOINT_VELOCITY"}),
    "controller is 'WHOLE_BODY_IK'": stating(controller_configs={"type": "WHOLE_BODY_IK"}),
    "takes absolute poses": stating({"input_type": "absolute"}),
    "absolute poses": stating(controller_configs={"type": "OSC_POSE", "control_delta": False}),
    "output_max is 0.1": stating({"output_max": 0.1}),
    "states are 0.1 s apart": changing("states", lambda x: x * [2, *[1] * 31]),
    "has 32 numbers": changing("states", lambda x: x[:, :-1]),
    "not finite": changing("states", lambda x: np.where(x[:, :1] > 1, np.nan, x)),
    "actions are 4 numbers": changing("actions", lambda x: x[:, 3:]),
    "another scale": changing("actions", lambda x: x * [0.4, 0.4, 0.4, 1, 1, 1, 1]),
    "joint 'ball_joint0' where this scene has 'cube_joint0'": modelling("cube_joint", "ball_joint"),
    "robot0_link3 10 cm from its place": modelling("0 -0.316 0", "0 -0.416 0"),
    "table 10 cm from its place": modelling("0 0 0.775", "0 0 0.875"),
    "XML cannot be read": modelling("</mujoco>", ""),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_another_simulation_is_refused_in_one_line(cause, raw, load):
    REFUSED[cause](raw["data"])
    with pytest.raises(InputError, match=rf"^\S+ does not fit: .*{cause}.*\Z"):
        load()


def test_the_names_and_settings_of_robosuite_1_4_are_understood(raw, load):
    before = load()
    modelling("gripper0_right_", "gripper0_")(raw["data"])
    arm = {"type": "OSC_POSE", "control_delta": True, "kp": [150] * 6}
    stating(robots="Panda", controller_configs=arm)(raw["data"])
    np.testing.assert_equal([each.truth for each in load()], [each.truth for each in before])


@pytest.fixture(scope="module")
def doors(make):
    return list(expert_episodes(make("door"), 2, count()))


def test_plain_robosuite_builds_an_episodes_model_and_succeeds_in_it(doors, make, robosuite):
    arguments, episode = make("door").env_args, doors[0]
    assert str(Path(robosuite.__file__).parent) not in episode.model_xml
    blind = {"has_offscreen_renderer": False, "use_camera_obs": False, "renderer": "mujoco"}
    world = robosuite.make(arguments["env_name"], **arguments["env_kwargs"], **blind)
    world.reset_from_xml_string(world.edit_model_xml(episode.model_xml))
    world.sim.set_state_from_flattened(episode.states[-1])
    world.sim.forward()
    handle = world.sim.data.get_body_xpos("Door_latch") - world.robots[0].base_pos
    np.testing.assert_allclose(handle, episode.truth["objects"][-1, 0, :3], atol=1e-6)
    assert world._check_success()


@pytest.fixture
def adapt(make, tmp_path):
    def adapt(episodes, **keywords):
        write_dataset(tmp_path / "a.hdf5", episodes, {})
        return load_demonstrations(tmp_path / "a.hdf5", make("door"), **keywords)

    return adapt


def test_missing_truth_is_replayed_or_refused(doors, adapt, tmp_path):
    blind = [replace(episode, truth={}) for episode in doors]
    np.testing.assert_equal([each.truth for each in adapt(blind)], [each.truth for each in doors])
    (tmp_path / "a.hdf5").unlink()
    with pytest.raises(InputError, match="privileged perception needs the true objects"):
        adapt(map(without_states, blind), truth=["objects"])


def test_a_doors_states_need_their_model(doors, adapt):
    with pytest.raises(InputError, match="no model_file, which says where the door stands"):
        adapt(replace(episode, truth={}, model_xml=None) for episode in doors)


def turning(change):
    def spoil(episode):
        hands, actions = Rotation.from_quat(episode.observations["orientation"]), episode.actions
        turns = change(actions[:, 3:6].copy(), hands)
        return replace(episode, actions=np.hstack([actions[:, :3], turns, actions[:, 6:]]))

    return spoil


def world_targets(episode):
    targets = episode.observations["proprio"][1:, :3] + BASE
    return replace(episode, actions=np.hstack([targets, episode.actions[:, 3:]]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (turning(lambda turns, _: turns / 2), "turns its hand by about 0.1"),
        (turning(lambda turns, _: turns * 2), "turns its hand by about 0.0"),
        (turning(lambda turns, _: turns[:, [1, 0, 2]]), "does not follow its turns"),
        (turning(lambda turns, hands: hands[:-1].inv().apply(turns)), "does not follow its turns"),
        (turning(lambda _, hands: hands[1:].as_rotvec()), "absolute orientations"),
        (world_targets, "absolute positions"),
    ],
    ids=["half", "double", "swapped", "in the hand's frame", "orientations", "positions"],
)
def test_turns_that_mean_something_else_are_refused(spoil, cause, doors, adapt):
    with pytest.raises(InputError, match=cause):
        adapt(map(spoil, doors))


def test_turns_in_radians_are_scaled(doors, adapt):
    episodes = adapt(map(turning(lambda turns, _: 0.07 * turns), doors))
    np.testing.assert_allclose(episodes[0].actions, doors[0].actions, atol=1e-6)


def test_a_hand_that_a_door_holds_back_is_not_taken_for_another_scale(make, tmp_path):
    env = make("door", "UR5e")
    seeds = chain((2, 5), count(7))  # In the others, the demonstrator tries until its time is up.
    write_dataset(tmp_path / "a.hdf5", expert_episodes(env, 3, seeds), {})
    assert len(load_demonstrations(tmp_path / "a.hdf5", env)) == 3


@pytest.fixture(scope="module")
def generated(robosuite, tmp_path_factory):
    path = tmp_path_factory.mktemp("generated") / "stack.hdf5"
    words = "task=robosuite-stack", "profile=state", "demos=2"
    assert main(["demos", "generate", *words, "--out", str(path)]) == 0
    return path


@pytest.mark.parametrize("format", ["robomimic", "lerobot", "minari"])
def test_an_export_keeps_full_poses_and_their_names(format, generated, make, tmp_path):
    out = tmp_path / "export"
    assert main(["demos", "export", str(generated), "--format", format, "--out", str(out)]) == 0
    about = open_dataset(out).about
    assert (about["objects"], about["action_names"][5]) == (["red_cube", "green_cube"], "turn.z")
    assert ["hand.qx", "hand.qy", "hand.qz", "hand.qw"] in about["observation_names"].values()
    frames = slice(-1 if format == "lerobot" else None)  # It has no final observation.
    again = load_demonstrations(out, make("stack"), truth=["objects"])
    for found, wanted in zip(again, open_dataset(generated), strict=True):
        np.testing.assert_array_equal(found.actions, wanted.actions, strict=True)
        for key, column in {**wanted.observations, **wanted.truth}.items():
            kept = {**found.observations, **found.truth}[key]
            np.testing.assert_array_equal(kept[frames], column[frames], strict=True)


def test_objects_are_matched_by_name(generated, make, tmp_path):
    dataset = open_dataset(generated)
    swapped = (replace(each, truth={"objects": each.truth["objects"][:, ::-1]}) for each in dataset)
    write_dataset(tmp_path / "a.hdf5", swapped, {"objects": ["green_cube", "red_cube"]})
    found = load_demonstrations(tmp_path / "a.hdf5", make("stack"))
    np.testing.assert_equal([each.truth for each in found], [each.truth for each in dataset])


@pytest.mark.parametrize(("profile", "name"), [("state", "cube"), ("objects", "red object")])
def test_a_run_finds_its_stages_in_a_raw_file(profile, name, collected, tiny_run):
    words = (
        "task=robosuite-lift",
        f"profile={profile}",
        "env.variations=false",
        f"demos={collected}",
    )
    assert tiny_run("planrl", *words).read_summary()["stages"] == [f"move {name}"]
