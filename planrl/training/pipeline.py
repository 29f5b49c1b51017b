"""One run, from a recipe to a run folder."""

import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from planrl.data.episode import Episode
from planrl.envs.archive import Archive
from planrl.errors import InputError
from planrl.files import write_atomically
from planrl.recipe import Recipe, load_recipe
from planrl.run_folder import RunFolder
from planrl.training.agent_stage import AgentStage
from planrl.training.cache import cache_folder
from planrl.training.checkpoints import Checkpoint, read_checkpoint
from planrl.training.curves import draw_curves
from planrl.training.demonstrations import Demonstrations
from planrl.training.evaluation import evaluate
from planrl.training.machine import package_versions, processor
from planrl.training.metrics import Metrics
from planrl.training.offline import Labels, train_perception
from planrl.training.seeds import seed_stage
from planrl.training.supervised import teach
from planrl.training.system import System
from planrl.training.tensor_files import load_tensors, save_tensors
from planrl.training.video import write_video


def train(recipe: Recipe, out: str | Path | None = None, *, cores: int | None = None) -> RunFolder:
    """Run a recipe, and return its folder: `out`, or a new one under `runs/`.

    Args:
        cores: How many gathering frames and evaluating may use. It changes no result.
    """
    stages = _Stages(recipe, cores)
    stages.check_offline_inputs()
    run = RunFolder.unused(recipe.label) if out is None else RunFolder(out)
    run.check_free()
    with run.held():
        run.check_free()  # Another run may have come and gone before the lock was ours.
        write_atomically(run.recipe, recipe.to_yaml().encode())
        stages.finish(run, None)
    return run


def resume(folder: str | Path, steps: int | None = None, *, cores: int | None = None) -> RunFolder:
    """Finish a run that was stopped, or extend one to a larger budget of `steps`.

    In simulation the result is that of a run that had this budget and was never stopped.
    """
    run = RunFolder(folder)
    run.check_started()
    with run.held():
        recipe = old = load_recipe(run.recipe)
        if steps is not None and steps != old.steps:
            if steps < old.steps:
                raise InputError(f"bad value {steps} for steps: this run already has {old.steps}")
            recipe = load_recipe(run.recipe, [f"steps={steps}"])
        elif run.summary.exists():
            return run
        trained = recipe is old and run.checkpoint.exists()
        stages, checkpoint = _Stages(recipe, cores), None if trained else read_checkpoint(run)
        if checkpoint is None and not trained:
            stages.check_offline_inputs()
        if recipe is not old:
            run.set_results_aside(old.steps)
            write_atomically(run.recipe, recipe.to_yaml().encode())
        stages.finish(run, checkpoint)
    return run


class _Stages:
    """A run's stages in order. Building this writes nothing, and refuses whatever it can."""

    def __init__(self, recipe: Recipe, cores: int | None) -> None:
        self._started = time.monotonic()
        self._recipe, self._cores = recipe, cores
        self._logger = recipe.build("logger")
        self._system = System(recipe)

    def check_offline_inputs(self) -> None:
        for part in self._system.parts.values():
            if hasattr(part, "prepare"):
                part.prepare()
        self._demonstrations = Demonstrations(self._system)
        self._labels = Labels(self._system, self._demonstrations, self._cores)
        self._labels.check()
        self._demonstrations.check()
        cache_folder()

    def finish(self, run: RunFolder, checkpoint: Checkpoint | None) -> None:
        """Do what the folder still lacks."""
        recipe, system = self._recipe, self._system
        if system.robot is not None:
            system.robot = Archive(system.robot, run.episodes, {"task": recipe.task})
        with closing(system), ExitStack() as stack:
            log = self._logger and stack.enter_context(
                self._logger.open(run.path, recipe.to_dict())
            )
            metrics = Metrics(run.metrics, log, self._started)
            if run.checkpoint.exists():
                weights, counted = load_tensors(run.checkpoint)
                system.load_weights(weights, run.checkpoint)
                metrics.load_state(counted)
            else:
                self._learn(run, metrics, checkpoint)
                save_tensors(run.checkpoint, system.networks().state_dict(), metrics.state())
            final = evaluate(system, recipe.evaluation.episodes, recipe.seed, self._cores)
            metrics.write_row(final)

        draw_curves(metrics.rows, final["success"], recipe.label, run.curves)
        if recipe.evaluation.videos and not system.real:
            write_video(system, run.video)
        run.write_summary(_summary(system, metrics, final))
        run.previous.unlink(missing_ok=True)

    def _learn(self, run: RunFolder, metrics: Metrics, checkpoint: Checkpoint | None) -> None:
        if checkpoint is not None:
            metrics.load_state(checkpoint.metrics)
        start = checkpoint or self._learn_offline(metrics)
        if "agent" in self._system.parts:
            AgentStage(self._system, run, metrics, start, self._cores).train()

    def _learn_offline(self, metrics: Metrics) -> list[Episode]:
        """Train perception and BC, and return the demonstrations if anything uses them."""
        recipe, bc = self._recipe, self._system.parts.get("bc")
        perception = train_perception(self._system, self._labels)
        used = bc or (recipe.nodes["replay"] or {}).get("demonstrations")
        demonstrations = self._demonstrations.for_agent() if recipe.demos and used else []
        if bc is not None:
            seed_stage(recipe.seed, "bc")
            teach(bc, demonstrations, recipe.device)
        steps = sum(map(len, demonstrations))
        metrics.offline = {"demonstrations": len(demonstrations), "demonstration_steps": steps}
        metrics.offline |= perception
        return demonstrations


def _summary(system: System, metrics: Metrics, final: dict[str, Any]) -> dict[str, Any]:
    recipe = system.recipe
    return {
        "recipe": recipe.name,
        "task": recipe.task,
        "profile": recipe.profile,
        "seed": recipe.seed,
        "success": {"train": metrics.success, **final["success"]},
        "evaluation_episodes": final["episodes"],
        "env_steps": metrics.env_steps,
        "interaction_steps": metrics.interaction_steps,
        "human_steps": metrics.human_steps,
        "updates": metrics.updates,
        **metrics.offline,
        "navigation": final["navigation"],
        "privileged": system.privileged,
        "seconds": round(metrics.seconds, 1),
        "processor": processor(),
        "versions": package_versions(),
    }
