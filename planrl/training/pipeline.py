"""One run, from a recipe to a run folder."""

import time
from contextlib import ExitStack, closing
from pathlib import Path

from planrl.data.episode import Episode
from planrl.envs.archive import Archive
from planrl.recipe import Recipe
from planrl.run_folder import RunFolder
from planrl.training.cache import cache_folder, package_versions
from planrl.training.collection import StepBudget
from planrl.training.curves import draw_curves
from planrl.training.demonstrations import Demonstrations
from planrl.training.evaluation import evaluate
from planrl.training.learners import BackgroundLearner, InlineLearner
from planrl.training.metrics import Metrics
from planrl.training.offline import Labels, train_perception
from planrl.training.online import learn_online
from planrl.training.progress import progress_bar
from planrl.training.seeds import Stream, episode_seeds, seed_stage
from planrl.training.supervised import teach
from planrl.training.system import System
from planrl.training.tensor_files import save_tensors
from planrl.training.video import write_video

ROW_EVERY = 500
"""Environment steps between the rows of `metrics.csv`."""


def train(recipe: Recipe, out: str | Path | None = None, *, cores: int | None = None) -> RunFolder:
    """Run a recipe, and return its folder: `out`, or a new one under `runs/`.

    Args:
        cores: How many the evaluations may use. It changes no result.
    """
    started = time.monotonic()
    # Whatever can be refused is refused here, before anything is written.
    logger = recipe.build("logger")
    system = System(recipe)
    for part in system.parts.values():
        if hasattr(part, "prepare"):
            part.prepare()
    source = Demonstrations(system)
    labels = Labels(system, source)
    labels.check()
    source.check()
    cache_folder()
    run = RunFolder.unused(recipe.label) if out is None else RunFolder(out)
    run.create(recipe.to_yaml())
    if system.robot is not None:
        system.robot = Archive(system.robot, run.episodes, {"task": recipe.task})

    with closing(system), ExitStack() as stack:
        log = logger and stack.enter_context(logger.open(run.path, recipe.to_dict()))
        metrics = Metrics(run.metrics, log)
        perception = train_perception(system, labels)
        demonstrations = _imitate(system, source)
        if "agent" in system.parts:
            _train_agent(system, demonstrations, metrics, cores)
        save_tensors(run.checkpoint, system.networks().state_dict())
        final = evaluate(system, recipe.evaluation.episodes, recipe.seed, cores)
        metrics.write_row(final)

    draw_curves(metrics.rows, final["success"], recipe.label, run.curves)
    if recipe.evaluation.videos and not system.real:
        write_video(system, run.video)
    run.write_summary(
        {
            "recipe": recipe.name,
            "task": recipe.task,
            "profile": recipe.profile,
            "seed": recipe.seed,
            "success": {"train": metrics.success, **final["success"]},
            "evaluation_episodes": final["episodes"],
            "env_steps": metrics.env_steps,
            "interaction_steps": metrics.interaction_steps,
            "updates": metrics.updates,
            "demonstrations": len(demonstrations),
            "demonstration_steps": sum(map(len, demonstrations)),
            **perception,
            "navigation": final["navigation"],
            "privileged": system.privileged,
            "seconds": round(time.monotonic() - started, 1),
            "versions": package_versions(),
        }
    )
    return run


def _imitate(system: System, source: Demonstrations) -> list[Episode]:
    """Get the demonstrations if anything uses them, and train BC on them."""
    recipe, bc = system.recipe, system.parts.get("bc")
    in_replay = (recipe.nodes["replay"] or {}).get("demonstrations")
    demonstrations = source.for_agent() if recipe.demos and (bc or in_replay) else []
    if bc is not None:
        seed_stage(recipe.seed, "bc")
        teach(bc, demonstrations, recipe.device)
    return demonstrations


def _train_agent(
    system: System, demonstrations: list[Episode], metrics: Metrics, cores: int | None
) -> None:
    recipe, evaluation = system.recipe, system.recipe.evaluation
    agent, replay = system.start_agent(), recipe.build("replay", device=recipe.device)
    for episode in demonstrations if replay.demonstrations else []:
        replay.add(agent.for_replay(episode))
    if recipe.steps == 0:
        return

    env = system.deploy(system.make_env(), lambda env, _: StepBudget(env, recipe.steps))
    seeds = episode_seeds(recipe.seed, Stream.TRAINING)
    seed_stage(recipe.seed, "online")
    learner = (BackgroundLearner if system.real else InlineLearner)(agent, replay)
    # One robot cannot play an evaluation in the middle of a training episode.
    every = 0 if system.real else evaluation.every
    with env, closing(learner), progress_bar("training", recipe.steps, "step") as bar:
        for step in learn_online(env, learner, system.parts.get("bc"), seeds, recipe.device):
            before, now = metrics.env_steps, step.env_steps
            metrics.add(step)
            metrics.add_updates(learner.take_losses())
            bar.set_postfix(success=f"{metrics.success or 0:.2f}", refresh=False)
            bar.update(now - before)
            if now == recipe.steps:
                break  # The final evaluation writes the last row.
            if _passed(every, before, now):
                metrics.write_row(evaluate(system, evaluation.interim_episodes, recipe.seed, cores))
            elif _passed(ROW_EVERY, before, now):
                metrics.write_row()
        learner.wait()
        metrics.add_updates(learner.take_losses())


def _passed(period: int, before: int, after: int) -> bool:
    """Whether a multiple of `period` lies between two counts. Navigation makes them jump."""
    return period > 0 and before // period < after // period
