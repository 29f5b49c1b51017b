"""Everything around the online loop: metrics, evaluations on the way, and checkpoints."""

from collections.abc import Iterator
from contextlib import closing

import gymnasium as gym

from planrl.data.episode import Episode
from planrl.hardware.faults import Fault
from planrl.navigation import Navigator
from planrl.runs.checkpoints import Checkpoint, Checkpointer
from planrl.runs.folder import RunFolder
from planrl.training.collection import Step, StepBudget
from planrl.training.evaluation import evaluate
from planrl.training.interrupts import DeferredInterrupts
from planrl.training.learners import BackgroundLearner, InlineLearner
from planrl.training.metrics import Metrics
from planrl.training.online import learn_online
from planrl.training.progress import progress_bar
from planrl.training.seeds import Stream, episode_seeds, seed_stage
from planrl.training.system import System
from planrl.training.witnessing import Transcript, Witness

ROW_EVERY = 500
"""Environment steps between the rows of `metrics.csv`."""


class AgentStage:
    """Trains a system's agent until the recipe's steps are spent.

    Args:
        start: The demonstrations for a new agent's replay, or a checkpoint to go on from.
        cores: How many the evaluations may use.
    """

    def __init__(
        self,
        system: System,
        run: RunFolder,
        metrics: Metrics,
        start: list[Episode] | Checkpoint,
        cores: int | None,
    ) -> None:
        self._system, self._recipe = system, system.recipe
        self._run, self._metrics, self._cores = run, metrics, cores
        agent = system.start_agent()
        replay = system.build("replay")
        self._resumed = start if isinstance(start, Checkpoint) else None
        if isinstance(start, Checkpoint):
            start.restore(system, replay)
        elif replay.demonstrations:
            replay.add_demonstrations([agent.for_replay(episode) for episode in start])
        self._learner = (BackgroundLearner if system.real else InlineLearner)(agent, replay)
        self._checkpointer = Checkpointer(run, system, replay, metrics)

    def train(self) -> None:
        with closing(self._learner):
            if self._metrics.env_steps < self._recipe.steps:
                self._on_the_robot() if self._system.real else self._in_simulation()

    def _in_simulation(self) -> None:
        """Episodes are short and repeat exactly, so a signal can wait and a crash costs little."""
        with DeferredInterrupts() as interrupts:
            for _ in self._episodes():
                if interrupts.pending or self._checkpointer.due:
                    self._save()
                    interrupts.deliver()
        interrupts.deliver()

    def _on_the_robot(self) -> None:
        """Nothing can be played again, so every episode is saved."""
        try:
            for _ in self._episodes():
                self._save()
        except (Fault, KeyboardInterrupt):
            self._save()  # The broken episode is not in replay, but its steps count.
            raise
        self._save()

    def _episodes(self) -> Iterator[None]:
        """Spend the budget, and pause between episodes."""
        system, recipe, metrics = self._system, self._recipe, self._metrics
        witness = Witness(self._run, system, metrics, "training")

        def inside(env: gym.Env, navigator: Navigator | None) -> gym.Env:
            return StepBudget(witness.spectate(env, navigator), recipe.steps, metrics.env_steps)

        env = Transcript(system.deploy(system.make_env(), inside))
        seeds = episode_seeds(recipe.seed, Stream.TRAINING)[metrics.episodes :]
        bc, before = system.parts.get("bc"), metrics.interaction_steps
        seed_stage(recipe.seed, "online", recipe.device)
        with env, progress_bar("training", recipe.steps, "step", metrics.env_steps) as bar:
            steps = learn_online(env, self._learner, bc, seeds, recipe.device, before)
            if self._resumed is not None:  # Only now: building a collector draws from them.
                self._resumed.restore_generators()
                self._resumed = None
            elif not system.real:
                self._save()  # A run can then be extended, however soon it ends.
            for step in steps:
                bar.set_postfix(success=f"{metrics.success or 0:.2f}", refresh=False)
                bar.update(step.env_steps - metrics.env_steps)
                self._count(step)
                if step.success is False:
                    witness.store([env.transcript()])
                if step.success is not None and step.env_steps < recipe.steps:
                    yield

    def _count(self, step: Step) -> None:
        recipe, metrics = self._recipe, self._metrics
        before, now = metrics.env_steps, step.env_steps
        metrics.add(step)
        metrics.add_updates(self._learner.take_losses())
        if now == recipe.steps:
            return  # The final evaluation writes the last row.
        if episodes := self._evaluation_episodes(before, now):
            witness = Witness(self._run, self._system, metrics, "evaluation")
            metrics.write_row(
                evaluate(self._system, episodes, recipe.seed, self._cores, (), witness)
            )
        elif _passed(ROW_EVERY, before, now):
            metrics.write_row()

    def _evaluation_episodes(self, before: int, now: int) -> int:
        """Return how many episodes to score after the step between two counts; mostly none."""
        evaluation = self._recipe.evaluation
        if self._system.real:
            return 0  # The only arm is in the middle of a training episode.
        if before < evaluation.full_at <= now:
            return evaluation.episodes
        return evaluation.interim_episodes if _passed(evaluation.every, before, now) else 0

    def _save(self) -> None:
        self._learner.wait()
        self._metrics.add_updates(self._learner.take_losses())
        self._checkpointer.save()


def _passed(period: int, before: int, after: int) -> bool:
    """Whether a multiple of `period` lies between two counts. Navigation makes them jump."""
    return period > 0 and before // period < after // period
