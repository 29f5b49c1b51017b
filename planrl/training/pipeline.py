"""One run, from a recipe to a run folder."""

import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from planrl.abilities import Preparing, Teachable
from planrl.config.inputs import anchored, find_inputs
from planrl.config.recipe import Recipe
from planrl.data.episode import Episode
from planrl.envs.archive import Archive
from planrl.errors import InputError
from planrl.files import write_atomically
from planrl.runs import provenance
from planrl.runs.checkpoints import Checkpoint, read_checkpoint
from planrl.runs.folder import RunFolder
from planrl.runs.tensor_files import load_tensors, save_tensors
from planrl.runs.versions import package_versions, processor
from planrl.training.agent_stage import AgentStage
from planrl.training.curves import draw_curves
from planrl.training.demonstrations import Demonstrations
from planrl.training.evaluation import evaluate
from planrl.training.metrics import Metrics
from planrl.training.offline import Labels, train_perception
from planrl.training.seeds import seed_stage
from planrl.training.supervised import teach
from planrl.training.system import System
from planrl.training.video import write_video
from planrl.training.witnessing import Witness


def train(recipe: Recipe, out: str | Path | None = None, *, cores: int | None = None) -> RunFolder:
    """Run a recipe, and return its folder: `out`, or a new one under `runs/`.

    Args:
        cores: How many gathering frames and evaluating may use. It changes no result.
    """
    stages = _Stages(recipe, cores)
    stages.check_offline_inputs()
    record = provenance.take_stock(recipe, stages.machine)
    run = RunFolder.unused(recipe.label) if out is None else RunFolder(out)
    run.check_free()
    with run.held():
        run.check_free()  # Another run may have come and gone before the lock was ours.
        _begin(run, recipe, record)
        stages.finish(run, None, record)
    return run


def resume(
    folder: str | Path,
    steps: int | None = None,
    *,
    overrides: Iterable[str] = (),
    cores: int | None = None,
) -> RunFolder:
    """Finish a run that was stopped, or extend one to a larger budget of `steps`.

    In simulation the result is that of a run that had this budget and was never stopped.

    Args:
        overrides: New paths for the recipe's files, such as `"env.cell=new.yaml"`.
    """
    run, words = RunFolder(folder), list(overrides)
    run.check_started()
    with run.held():
        old = provenance.stored_recipe(run)
        extending = steps is not None and steps != old.steps
        recipe = provenance.stored_recipe(run, [*words, *[f"steps={steps}"] * extending])
        stated = provenance.stated_keys(words)
        with_files = {source.key for each in (old, recipe) for source in find_inputs(each)}
        if fixed := [key for key in stated if key not in with_files]:
            raise InputError(
                "a resumed run keeps its recipe, and takes steps=N and new paths for its files, "
                f"but not {fixed[0]}"
            )
        if recipe.steps < old.steps:
            raise InputError(f"bad value {steps} for steps: this run already has {old.steps}")
        if not extending and run.summary.exists():
            return run

        trained = not extending and run.checkpoint.exists()
        checkpoint = None if trained else read_checkpoint(run)
        learnt = trained or checkpoint is not None
        if not learnt and run.checkpoint.exists() and old.steps and old.nodes["agent"]:
            raise InputError(
                f"{run.latest} is missing, so the run cannot be extended: start a new one"
            )
        stages = _Stages(provenance.with_own_files(run, recipe, stated, moves=True), cores)
        provenance.check_machine(run, stages.machine, stated)
        before = provenance.read_provenance(run) or provenance.Provenance()
        record = provenance.carried_on(before, recipe, stages.machine, stated, learnt=learnt)
        if not learnt:
            stages.check_offline_inputs()
        if extending:
            run.set_results_aside(old.steps)
        _begin(run, recipe, record)
        stages.finish(run, checkpoint, record)
    return run


def _begin(run: RunFolder, recipe: Recipe, record: provenance.Provenance) -> None:
    write_atomically(run.recipe, anchored(recipe).to_yaml().encode())
    provenance.write_provenance(run, recipe, record)


class _Stages:
    """A run's stages in order. Building this writes nothing, and refuses whatever it can."""

    def __init__(self, recipe: Recipe, cores: int | None) -> None:
        self._started = time.monotonic()
        self._recipe, self._cores = recipe, cores
        self._system = System(recipe)
        self._logger = self._system.build("logger")
        self.machine = self._system.machine

    def check_offline_inputs(self) -> None:
        for part in self._system.parts.values():
            if isinstance(part, Preparing):
                part.prepare()
        self._demonstrations = Demonstrations(self._system)
        self._labels = Labels(self._system, self._demonstrations, self._cores)
        self._labels.check()
        self._demonstrations.check()
        self._system.cache.folder()

    def finish(
        self, run: RunFolder, checkpoint: Checkpoint | None, record: provenance.Provenance
    ) -> None:
        """Do what the folder still lacks."""
        recipe, system = self._recipe, self._system
        system.interface.write(run.embodiment)
        if system.robot is not None:
            about = {"task": recipe.task, "fps": system.interface.embodiment.rate}
            system.robot = Archive(system.robot, run.episodes, about)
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
                save_tensors(run.checkpoint, system.weights(), metrics.state())
            witness = Witness(run, system, metrics, "evaluation")
            final = evaluate(
                system, recipe.evaluation.episodes, recipe.seed, self._cores, (), witness
            )
            metrics.write_row(final)

        draw_curves(metrics.rows, final["success"], recipe.label, run.curves)
        if recipe.evaluation.videos and not system.real:
            write_video(system, run.video)
        run.write_summary(_summary(system, metrics, final) | record.summary())
        run.previous.unlink(missing_ok=True)

    def _learn(self, run: RunFolder, metrics: Metrics, checkpoint: Checkpoint | None) -> None:
        if checkpoint is not None:
            metrics.load_state(checkpoint.metrics)
        start = checkpoint or self._learn_offline(run, metrics)
        if "agent" in self._system.parts:
            AgentStage(self._system, run, metrics, start, self._cores).train()

    def _learn_offline(self, run: RunFolder, metrics: Metrics) -> list[Episode]:
        """Train perception and BC, and return the demonstrations if anything uses them."""
        recipe, bc = self._recipe, self._system.parts.get("bc")
        perception = train_perception(self._system, self._labels)
        learns = isinstance(bc, Teachable)
        used = learns or (recipe.nodes["replay"] or {}).get("demonstrations")
        staged = self._demonstrations.fit_stages(run.objects)
        demonstrations = self._demonstrations.for_agent() if recipe.demos and used else staged
        if learns:
            seed_stage(recipe.seed, "bc", recipe.device)
            teach(bc, demonstrations, recipe.device)
        steps = sum(map(len, demonstrations))
        metrics.offline = {"demonstrations": len(demonstrations), "demonstration_steps": steps}
        metrics.offline |= perception
        if (sketched := self._demonstrations.sketched) is not None:
            metrics.offline["sketches"] = sketched.summary()
            metrics.env_steps = sketched.steps  # The robot took them, so the budget pays for them.
        metrics.add_seconds(self._system.cache.saved)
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
        **({"stages": system.describe_stages()} if "stages" in system.parts else {}),
        "navigation": final["navigation"],
        "privileged": system.privileged,
        "seconds": round(metrics.seconds, 1),
        "processor": processor(recipe.device),
        "versions": package_versions(),
    }
