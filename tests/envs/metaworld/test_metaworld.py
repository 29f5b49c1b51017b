import gc
import itertools
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import mujoco
import numpy as np
import pytest
from metaworld.env_dict import ALL_V3_ENVIRONMENTS

import planrl
from planrl.config import merging
from planrl.data.staging import StagedFrames
from planrl.envs import MetaWorldEnv, PlanThenInteract
from planrl.experiments.sweeps.grid import load_grid
from planrl.modes import ConstantMode
from planrl.navigation import Navigator
from planrl.planners import AITStar, StraightLine
from planrl.poses import Pose
from planrl.training.evaluation import ObstacleWatch
from planrl.training.seeds import Stream, episode_seeds
from planrl.waypoints import TrueWaypoint

TASKS = ["assembly", "box-close", "coffee-push"]
FIFTY = Path(__file__).parents[3] / "benchmarks" / "metaworld50" / "sweep.yaml"
RANDOM_START = {"random_gripper": True}


def play(env, seed, options=None, steps=8):
    frames = [env.reset(seed=seed, options=options)[0]]
    frames += [env.step(env.expert_action())[0] for _ in range(steps)]
    return np.concatenate([np.append(frame["image"], frame["proprio"]) for frame in frames])


@pytest.mark.parametrize("task", TASKS)
def test_an_episode_is_a_function_of_its_seed_alone(task):
    with MetaWorldEnv(task) as fresh, MetaWorldEnv(task) as used:
        other = play(used, 1, RANDOM_START, steps=25)
        for options in (None, RANDOM_START):
            assert np.array_equal(play(fresh, 2, options), play(used, 2, options))
        assert not np.array_equal(play(fresh, 2, RANDOM_START, steps=25), other)


@pytest.mark.parametrize(
    ("task", "object_moves"), [("assembly", False), ("box-close", True), ("coffee-push", True)]
)
def test_what_each_task_randomises(task, object_moves):
    with MetaWorldEnv(task) as env:
        home, anywhere = (
            [env.reset(seed=seed, options=options) for seed in range(12)]
            for options in (None, RANDOM_START)
        )
    spread = np.ptp([info["truth"]["points"][:, :2] for _, info in home], axis=0).min(axis=1)
    assert (spread > 0.02).tolist() == [object_moves, True]
    assert np.ptp([seen["proprio"] for seen, _ in home], axis=0).max() < 1e-3
    hands = np.array([seen["proprio"][:3] for seen, _ in anywhere])
    assert (np.ptp(hands, axis=0) > [0.3, 0.08, 0.08]).all()
    assert hands[:, 1].min() > 0.395


@pytest.mark.parametrize("task", TASKS)
def test_the_quick_reset_starts_the_same_episode_as_metaworlds_own(task):
    with MetaWorldEnv(task) as env:
        observation, info = env.reset(seed=3)
        plain = ALL_V3_ENVIRONMENTS[f"{task}-v3"]()
        plain._set_task_called, plain._last_rand_vec = True, env._scene._last_rand_vec
    plain.reset()
    for _ in range(20):
        state = plain.step(np.array([0, 0, 0, -1.0]))[0]
    np.testing.assert_allclose(observation["proprio"], state[:4], atol=3e-3)
    np.testing.assert_allclose(info["truth"]["points"], [state[4:7], plain._target_pos], atol=2e-3)


def test_seeds_for_different_purposes_and_runs_never_meet():
    streams = [episode_seeds(seed, stream) for seed in (0, 1, 2**32 - 1) for stream in Stream]
    assert all(a[-1] < b[0] for a, b in itertools.pairwise(streams))


@pytest.mark.parametrize("task", TASKS)
def test_the_expert_stays_in_range_and_earns_one_reward_at_the_end(task):
    with MetaWorldEnv(task) as env:
        env.reset(seed=0)
        rewards, terminated = [], False
        while not terminated:
            action = env.expert_action()
            assert np.abs(action).max() <= 1
            reward, terminated, truncated, _ = env.advance(action)
            assert not truncated
            rewards.append(reward)
    assert rewards == [0] * (len(rewards) - 1) + [1]


def test_the_time_limit_truncates_and_does_not_terminate():
    with MetaWorldEnv("assembly") as env:
        env.reset(seed=0)
        endings = [env.advance(np.zeros(4))[1:3] for _ in range(100)]
    assert endings == [(False, False)] * 99 + [(False, True)]


def highest_and_lowest(model, data, geoms):
    """Return the extreme heights of the collision shapes among `geoms`."""
    heights = []
    for geom in np.flatnonzero(geoms & (model.geom_contype + model.geom_conaffinity > 0)):
        if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        else:
            centre, half = model.geom_aabb[geom].reshape(2, 3)
            points = centre + half * list(itertools.product([-1, 1], repeat=3))
        heights += list(points @ data.geom_xmat[geom][6:] + data.geom_xpos[geom, 2])
    return max(heights), min(heights)


@pytest.mark.parametrize("task", TASKS)
def test_at_the_waypoint_the_fingertips_are_2_cm_above_the_object(task):
    with MetaWorldEnv(task) as env:
        env.place_hand(env.reset(seed=0)[1]["truth"]["waypoint"], opening=1)
        model, data = env._scene.model, env._scene.data
        (joint,) = np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE)
        parts = model.body_rootid[model.geom_bodyid] == model.jnt_bodyid[joint]
        parts &= np.abs(data.geom_xpos[:, 0] - data.body("hand").xpos[0]) < 0.05  # Not the ring.
        top, _ = highest_and_lowest(model, data, parts)
        _, fingertips = highest_and_lowest(model, data, env._scene._fingers)
    assert fingertips - top == pytest.approx(0.02, abs=0.006)


def test_the_tasks_are_metaworlds_fifty_and_each_has_a_recipe():
    theirs = {name.removesuffix("-v3") for name in ALL_V3_ENVIRONMENTS}
    assert len(theirs) == 50
    assert theirs <= set(merging.shipped("task"))
    assert {recipe.task for recipe in load_grid(FIFTY).runs.values()} == theirs


@pytest.mark.parametrize("task", ["door-open", "button-press", "push", "lever-pull", "reach"])
def test_navigation_to_any_kind_of_waypoint_disturbs_nothing_and_leaves_the_task_to_do(task):
    navigator = Navigator(ConstantMode(), TrueWaypoint(), AITStar())
    with MetaWorldEnv(task) as inner:
        rest = inner.reset(seed=900)[1]["truth"]["points"]
        env = PlanThenInteract(inner, navigator)
        observation, info = env.reset(seed=900)
        assert np.linalg.norm(observation["proprio"][:3] - info["truth"]["waypoint"]) < 0.02
        np.testing.assert_allclose(info["truth"]["points"], rest, atol=0.005)
        assert not info["success"]
        outcomes = (inner.advance(inner.expert_action()) for _ in range(100))
        assert next(reward for reward, *ended, _ in outcomes if any(ended)) == 1


def test_a_drawer_is_staged_along_its_slide_only():
    with MetaWorldEnv("drawer-open") as env:
        ((episode, _),) = StagedFrames(count=40, per_layout=40).gather(env, [0])
    handle, goal = np.ptp(episode.truth["points"], axis=0)
    np.testing.assert_allclose([*handle[[0, 2]], *goal], 0, atol=1e-6)
    assert 0.1 < handle[1] < 0.22  # It opens by 20 cm.


def left_finger(image):
    """Return the (right, down) position of the only cyan thing in the scene, in pixels."""
    red, green, blue = np.moveaxis(image.astype(int), 2, 0)
    return np.argwhere((green > red + 70) & (blue > red + 70)).mean(axis=0)[::-1] + 0.5


def test_raising_the_hand_moves_it_up_the_image_to_where_it_is_projected():
    with MetaWorldEnv("assembly") as env:
        low = env.reset(seed=0)[0]
        for _ in range(8):
            high = env.step(np.array([0, 0, 1, -1]))[0]
        projected = 48 * (env.project(np.stack([low["proprio"][:3], high["proprio"][:3]])) + 1)
    seen = np.stack([left_finger(low["image"]), left_finger(high["image"])])
    assert seen[1, 1] < seen[0, 1] - 5
    assert np.abs(seen - projected).max() < 5


@pytest.mark.parametrize("task", [*TASKS, "assembly-wall"])
def test_the_cached_background_gives_the_frame_of_a_whole_render(task):
    with MetaWorldEnv(task) as env:
        for seed in range(2):
            play(env, seed, steps=20)
            whole = env._camera.render_whole(env._scene.data)[::-1]
            assert np.abs(env.observe()["image"].astype(int) - whole).mean() < 0.01


def test_other_environments_leave_the_frames_alone():
    with MetaWorldEnv("assembly") as env:
        expected = play(env, 0)
        closed, forgotten = MetaWorldEnv("box-close", size=64), MetaWorldEnv("coffee-push")
        for other in (closed, forgotten):
            other.reset(seed=1)
        assert np.array_equal(play(env, 0), expected)
        closed.close()
        del forgotten, other
        gc.collect()
        assert np.array_equal(play(env, 0), expected)


def test_a_staged_pose_is_the_one_asked_for():
    with MetaWorldEnv("coffee-push") as env:
        rest = env.reset(seed=0)[1]["truth"]["points"][0]
        env.place_object(np.array([0.03, 0.05, 0.1]), np.zeros(3))
        truth = env.place_hand(np.array([-0.2, 0.7, 0.3]), opening=0.6)
        np.testing.assert_allclose(env.observe()["proprio"], [-0.2, 0.7, 0.3, 0.6], atol=1e-3)
    np.testing.assert_allclose(truth["points"][0] - rest, [0.03, 0.05, 0.1], atol=1e-6)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("planner", "touches"), [(AITStar(), 0), (StraightLine(check=False), 3)])
def test_only_a_planned_path_stays_clear_of_the_wall(task, planner, touches):
    navigator = Navigator(ConstantMode(), TrueWaypoint(), planner)
    with PlanThenInteract(ObstacleWatch(MetaWorldEnv(f"{task}-wall"), navigator), navigator) as env:
        events = Counter()
        for seed in range(3):
            env.reset(seed=seed, options=RANDOM_START if seed else None)
            events += env.get_wrapper_attr("take_events")()
    assert events["touched_obstacle"] == touches
    assert touches or events["arrival"] == 3


def in_a_new_process(code, **variables):
    hidden = ("DISPLAY", "MUJOCO_GL", "PYOPENGL_PLATFORM", "MESA_SHADER_CACHE_DISABLE")
    environment = {key: value for key, value in os.environ.items() if key not in hidden}
    command = [sys.executable, "-c", code]
    environment |= variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


RENDER = "from planrl.envs import MetaWorldEnv as E; print(E('assembly').reset()[0]['image'].std())"
OPTIMIZE = "import torch; torch.optim.Adam([torch.zeros(1)]).step()"


@pytest.mark.parametrize(
    "order", [(RENDER, OPTIMIZE), (OPTIMIZE, RENDER)], ids=["env", "optimizer"]
)
def test_rendering_works_headless_whichever_comes_first(order):
    process = in_a_new_process("\n".join(order))
    assert process.returncode == 0, process.stderr
    assert float(process.stdout) > 20


@pytest.mark.parametrize(
    "threads", [{"LP_NUM_THREADS": "2"}, {"MESA_SHADER_CACHE_DISABLE": "false"}], ids=str
)
def test_a_renderer_with_threads_of_its_own_is_not_forked(threads):
    code = "from planrl.envs import MetaWorldEnv as E; print(E('assembly').forkable)"
    assert in_a_new_process(code, **threads).stdout == "False\n"


FORKED_FIRST_FRAMES = """
from planrl.envs import MetaWorldEnv
from planrl.training.forking import forked_map

env = MetaWorldEnv("assembly")
def frame():
    return env.reset(seed=0)[0]["image"].tobytes()
print(env.forkable, list(forked_map(frame, [(), ()], workers=2)) == [frame()] * 2)
"""


def test_forks_render_on_a_machine_that_has_never_compiled_a_shader(tmp_path):
    process = in_a_new_process(FORKED_FIRST_FRAMES, MESA_SHADER_CACHE_DIR=str(tmp_path))
    assert process.stdout == "True True\n", process.stderr


def test_without_opengl_the_error_names_the_package():
    hide = "import ctypes.util, sys; ctypes.util.find_library = lambda name: None; "
    process = in_a_new_process(hide + "sys.modules['OpenGL'] = None\n" + RENDER)
    last = process.stderr.splitlines()[-1]
    assert "InputError" in last
    assert "apt-get install libosmesa6" in last


@pytest.mark.parametrize(("height", "touches"), [(0.2, True), (0.48, False)])
def test_touching_a_tasks_furniture_counts_as_touching_an_obstacle(height, touches):
    """The coffee machine stands behind the mug, and is under 40 cm high."""
    with MetaWorldEnv("coffee-push") as env:
        env.reset(seed=0)
        machine = env._scene.data.body("coffee_machine").xpos
        touched = False
        for target in ([0, 0.5, height], [*machine[:2], height]):
            for _ in range(30):
                action = env.planning_space.action(np.array(target), -1)
                touched |= env.advance(action)[3]["touched_obstacle"]
    assert touched == touches


@pytest.mark.parametrize("task", ["door-open", "faucet-open", "pick-place"])
def test_the_objects_pose_is_that_of_the_body_that_moves(task):
    with MetaWorldEnv(task) as env:
        first = env.reset(seed=0)[1]["truth"]
        while not (outcome := env.advance(env.expert_action()))[1]:
            pass
        last = outcome[3]["truth"]
    before, after = (Pose.from_vector(truth["objects"]) for truth in (first, last))
    np.testing.assert_allclose(after.position, last["points"], atol=1e-6)
    turn = before.turn_to(after)
    assert not turn[1].any()
    if task == "pick-place":
        assert np.linalg.norm(turn[0]) < 0.3
    else:  # Each has an upright hinge, and is turned by most of a right angle.
        np.testing.assert_allclose(np.abs(turn[0]), [0, 0, 1.35], atol=0.15)


def test_the_state_profile_opens_a_drawer(tmp_path):
    words = ["task=drawer-open", "profile=state", "evaluation.episodes=2", "evaluation.videos=0"]
    summary = planrl.train(planrl.load_recipe("replay", words), tmp_path / "run").read_summary()
    assert (summary["success"]["objects"], summary["privileged"]) == (1, ["perception"])


def test_no_simulator_is_loaded_until_an_environment_is_built():
    code = """
import sys
from planrl.envs import GymnasiumEnv, MetaWorldEnv
heavy = {"metaworld", "mujoco", "robosuite", "OpenGL", "glfw"}
assert not (heavy | {"torch"}) & set(sys.modules), heavy & set(sys.modules)
import planrl
planrl.load_recipe("bc", ["task=assembly"])  # The replay's TorchRL would import MuJoCo.
assert not heavy & set(sys.modules), heavy & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
