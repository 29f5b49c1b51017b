"""Trying an environment out, to see whether it does what its recipe says."""

from collections.abc import Callable, Iterator

import numpy as np

from planrl.data.episode import stack
from planrl.datasets.adapting.actions import AGREEMENT
from planrl.embodiment import CLOSED, OPEN
from planrl.envs.gymnasium.env import GymnasiumEnv
from planrl.envs.gymnasium.packages import raises
from planrl.errors import InputError
from planrl.observations import Observation, gripper_opening, hand_pose, hand_position

STEPS = 4
"""In each trial: enough for a hand that lags to get up to speed."""
EFFORT = 0.5
"""The size of a trial's moves and turns."""
SEEDS = range(5)
NOISE = 1e-3
"""What a contact solver's memory of the last episode may change, as PyBullet's does."""


def find_problems(env: GymnasiumEnv, *, navigation: bool = False, video: bool = False) -> list[str]:
    """Play a few short episodes, and return a line for each thing that the environment lacks.

    A real arm plays none.

    Args:
        navigation: Whether it will be planned in.
        video: Whether it will be filmed.
    """
    problems = list(_missing(env, navigation, video and not env.embodiment.real))
    if not env.trials:
        return problems
    try:
        for trial in (_repeats, _moves, _turns, _grips):
            problems.extend(trial(env))
        if navigation and env.entries.hand:
            problems.extend(_starts_free(env))
        if video and env.draws_itself:
            env.render()
    except InputError as error:
        problems.append(str(error))
    except Exception as error:
        problems.append(f"playing an episode {raises(error)}")
    return problems


def _missing(env: GymnasiumEnv, navigation: bool, video: bool) -> Iterator[str]:
    embodiment = env.embodiment
    if navigation:
        located = embodiment.objects or env.entries.calibrated
        needed = {"hand": env.entries.hand, "object": located, "reach": embodiment.reach}
        if missing := [name for name, value in needed.items() if not value]:
            yield f"navigation needs {' and '.join(missing)}: set that, or extend the ibrl recipe"
    if video and not (env.draws_itself or embodiment.cameras):
        yield "a video needs image, or arguments: {render_mode: rgb_array}"


def _play(env: GymnasiumEnv, action: np.ndarray, seed: int) -> tuple[Observation, bool]:
    """Return the frames and truth of up to `STEPS` equal actions, and whether they succeed."""
    observation, info = env.reset(seed=seed)
    frames, success = [{**observation, **info.get("truth", {})}], False
    for _ in range(STEPS):
        observation, _, success, failed, info = env.step(action)
        frames.append({**observation, **info.get("truth", {})})
        if success or failed:
            break
    return stack(frames), success


def _longest(env: GymnasiumEnv, action: np.ndarray) -> Observation:
    """Play in the first layout where success does not cut the trial short, if there is one."""
    for seed in SEEDS:
        frames, success = _play(env, action, seed)
        if not success:
            break
    return frames


def _repeats(env: GymnasiumEnv) -> Iterator[str]:
    still, spaces = env.embodiment.action(gripper=OPEN), env.entries.space().spaces
    outcomes = [_play(env, still, seed) for seed in SEEDS]
    if all(success for _, success in outcomes):
        yield "every episode succeeds without a move: is success right?"
    again, _ = _play(env, still, SEEDS[0])
    for key, one in outcomes[0][0].items():
        if key in spaces and (one.shape[1:], one.dtype) != (spaces[key].shape, spaces[key].dtype):
            yield f"{key} is {list(one.shape[1:])} {one.dtype}, unlike its space"
        elif not np.isfinite(one).all():
            yield f"{key} is not finite everywhere"
        elif one.shape != again[key].shape or not np.allclose(one, again[key], atol=NOISE):
            yield (
                f"{key} differs between two episodes of one seed: draw from self.np_random, or "
                "set trials=false and real=false to train all the same"
            )
            return


def _moves(env: GymnasiumEnv) -> Iterator[str]:
    if not env.entries.hand:
        return

    def steps(move: np.ndarray) -> np.ndarray:
        frames = _longest(env, env.embodiment.action(move, gripper=OPEN))
        return np.diff(hand_position(frames).astype(float), axis=0)

    speeds = {axis: _speed(steps, axis) for axis in range(3)}
    if astray := _astray(speeds):
        yield (
            f"an action along {astray[0]} moves the hand by {astray[1]} m: hand and moves should "
            "be its position and its moves along x, y and z"
        )
    elif found := _disagreement(speeds, reach := env.embodiment.reach):
        yield f"an action of 1 moves the hand by {found:.2g} m a step, and reach is {reach:g}"


def _turns(env: GymnasiumEnv) -> Iterator[str]:
    if not env.entries.orientation:
        return
    # A hand that lacks some axes can be asked only for the others, which may turn with it.
    own = env.actions.turns_with_hand and None in env.actions.turns
    env.reset(seed=SEEDS[0])
    axes = env.hand_axes if own else np.eye(3)

    def steps(turn: np.ndarray) -> np.ndarray:
        hands = hand_pose(_longest(env, env.embodiment.action(turn=axes @ turn, gripper=OPEN)))
        return hands[:-1].turn_to(hands[1:]) @ axes

    speeds = {axis: _speed(steps, axis) for axis in range(3) if env.actions.turns[axis] is not None}
    if astray := _astray(speeds):
        yield (
            f"a turn about {astray[0]} turns the hand by {astray[1]} rad: are orientation, "
            "rotations, turns and turn_frame right?"
        )
    elif found := _disagreement(speeds, turn := env.embodiment.turn):
        yield f"an action of 1 turns the hand by {found:.2g} rad a step, and turn_reach is {turn:g}"


def _speed(steps: Callable[[np.ndarray], np.ndarray], axis: int) -> np.ndarray:
    """Return the hand's longest step `[3]` under a steady action, for an action of 1.

    Args:
        steps: Plays a move or a turn `[3]`, and returns what each step gave, `[T, 3]`.
    """
    # A wall or the table may block one way, so the freer one counts.
    found = np.vstack([steps(effort * np.eye(3)[axis]) / effort for effort in (EFFORT, -EFFORT)])
    return found[np.linalg.norm(found, axis=1).argmax()]


def _astray(speeds: dict[int, np.ndarray]) -> tuple[str, list[float]] | None:
    """Return the first axis along which the hand does not follow its action, and what it does."""
    for axis, speed in speeds.items():
        if speed[axis] <= 0.7 * np.linalg.norm(speed):
            return "xyz"[axis], (speed.round(3) + 0.0).tolist()
    return None


def _disagreement(speeds: dict[int, np.ndarray], stated: float | None) -> float | None:
    """Return the hand's usual speed, if that is not the stated one."""
    found = float(np.median([speed[axis] for axis, speed in speeds.items()]))
    return found if stated and not 1 / AGREEMENT < found / stated < AGREEMENT else None


def _grips(env: GymnasiumEnv) -> Iterator[str]:
    if not (env.entries.gripper and env.actions.grips):
        return
    opened, closed = (
        gripper_opening(_longest(env, env.embodiment.action(gripper=command)))[-1, 0]
        for command in (OPEN, CLOSED)
    )
    if closed > opened:
        yield "the gripper opens when it is told to close: change closes, or gripper_range"
    elif opened - closed < 0.2:
        yield (
            f"the gripper's opening only goes from {closed:.2g} to {opened:.2g}, not from 0 to 1: "
            "are gripper, gripper_range and grip right?"
        )


def _starts_free(env: GymnasiumEnv) -> Iterator[str]:
    hand = hand_position(env.reset(seed=0)[0]).astype(float)
    if not env.surroundings.admits(hand):
        yield (
            f"the hand starts at {hand.round(2).tolist()} from origin, which is outside workspace, "
            "below the table or in scenery"
        )
