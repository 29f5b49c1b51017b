"""robosuite's tasks with a post in the way, navigated with all the arm's joints."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
from tqdm import trange

import planrl
from planrl.envs.robosuite.importing import import_robosuite
from planrl.navigation.steering import Steering
from planrl.training.evaluation import run_episode

from .tables import publish, table

HEIGHTS, DISTANCE = (0.15, 0.3), 0.14
"""The post's, and how far it stands from every object and from the hand, in metres."""
POST = '<body name="post" pos="5 5 0"><geom name="post" type="box" size=".01 .01 .15"/></body>'
_MAKE = import_robosuite().make
ROWS = [
    ("can", "Panda", "arm", 100),
    ("square", "Panda", "arm", 100),
    ("square", "UR5e", "arm", 100),
    ("square", "Panda", "hand", 20),
    ("square", "Panda", "straight", 20),
]


def with_a_post(*args, **kwargs):
    world = _MAKE(*args, **kwargs)
    world.reset_from_xml_string(
        world.model.get_xml().replace("</worldbody>", f"{POST}</worldbody>")
    )
    return world


def place_post(env, rng: np.random.Generator) -> None:
    """Stand it as near as it may to the middle of the way from the first object to the second."""
    scene, (low, high) = env._scene, env.workspace
    things = np.vstack([scene.objects.position, scene.hand.position])[:, :2]
    spots = rng.uniform(low[:2], high[:2], (60, 2))
    spots = spots[np.linalg.norm(spots[:, None] - things, axis=2).min(axis=1) > DISTANCE]
    spot = spots[np.linalg.norm(spots - things[:2].mean(axis=0), axis=1).argmin()]
    middle = low[2] + rng.uniform(*HEIGHTS) - HEIGHTS[1] / 2
    scene.model.body("post").pos = scene.base.apply(np.append(spot, middle))
    scene.state = scene.state


def measure(task: str, robot: str, planning: str, episodes: int, seed: int) -> list[object]:
    words = [
        f"task=robosuite-{task}",
        "profile=state",
        f"env.robot={robot}",
        f"seed={seed}",
        "evaluation.episodes=1",
        "evaluation.videos=0",
    ]
    words += {
        "arm": ["env.planning=arm", "planner.warm_start=true"],
        "hand": [],
        "straight": ["planner=straight-line", "planner.check=false"],
    }[planning]
    with tempfile.TemporaryDirectory() as scratch:
        run = planrl.train(
            planrl.load_recipe("replay", overrides=words), Path(scratch, "run"), cores=1
        )
        system = planrl.load_system(run.path)
    with patch.object(import_robosuite(), "make", with_a_post):
        env = system.make_env()
    inner, counts, touched = env.unwrapped, Counter(), Counter()
    scene, post = inner._scene, inner._scene.model.geom("post").id
    begin, step, command, navigating = (
        scene.start_episode,
        scene._control.__class__.step,
        Steering.command,
        [False],
    )

    def start_episode(rng):
        begin(rng)
        place_post(inner, rng)

    def note_mode(*args):
        navigating[0] = (answer := command(*args)) is not None
        return answer

    def note_contacts(*args):
        lists = step(*args)
        pairs = np.frombuffer(b"".join(lists), np.int32).reshape(-1, 2)
        touching = (pairs == post).any()
        touched[navigating[0]] += touching
        # A contact that interaction left behind lasts into navigation.
        touched["anew"] += navigating[0] and touching and not touched["last"]
        touched["last"] = touching
        return lists

    scene.start_episode = start_episode
    with (
        system.deploy(env) as deployed,
        patch.object(Steering, "command", note_mode),
        patch.object(type(scene._control), "step", note_contacts),
    ):
        for episode in trange(episodes, desc=f"{task}, {robot}, {planning}", unit="episode"):
            touched.clear()
            counts["success"] += run_episode(
                deployed, system.parts["bc"], 10_000 * seed + episode, {}
            )
            counts.update(anew=int(touched["anew"] > 0))
            counts.update(navigation=int(touched[True] > 0), interaction=int(touched[False] > 0))
        events = deployed.get_wrapper_attr("navigator").events
    scores = counts["navigation"], counts["anew"], counts["interaction"], counts["success"]
    return [task, robot, planning, episodes, *scores, events["no_path"] + events["gave_up"]]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    publish(
        "posts",
        "robosuite with a post in the way",
        "The `replay` recipe, on seed 4, from ten demonstrations that had no post. In each "
        "episode a post 2 cm\n"
        "thick and 15 to 30 cm tall stands near the way between the objects, at least 14 cm from "
        "both.\n"
        "MuJoCo reports its contacts at every substep. `straight` ignores obstacles.",
        table(
            [
                "Task",
                "Robot",
                "Planning",
                "Episodes",
                "Touched it in navigation",
                "Of those, having been clear of it",
                "Touched it in interaction",
                "Successes",
                "Navigations that failed",
            ],
            [measure(*row, seed=4) for row in ROWS],
        ),
    )


if __name__ == "__main__":
    main()
