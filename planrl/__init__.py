"""PLANRL: a motion planner far from objects, imitation-bootstrapped RL near them."""

from typing import TYPE_CHECKING, Any

from planrl.importing import resolve as _resolve

if TYPE_CHECKING:
    from planrl.commands.demos import generate_demonstrations
    from planrl.config.recipe import load_recipe
    from planrl.datasets.adapting.demonstrations import load_demonstrations
    from planrl.datasets.opening import open_dataset
    from planrl.datasets.writing import write_dataset
    from planrl.errors import InputError
    from planrl.experiments.reports.report import report
    from planrl.experiments.sweeps.sweep import sweep
    from planrl.exporting.onnx_files import export_run
    from planrl.exporting.runner import load_export
    from planrl.registry import register
    from planrl.runs.loading import evaluate_run, load_system
    from planrl.runs.policies import load_modenet, load_navigator, load_navnet, load_policy
    from planrl.training.pipeline import resume, train

__all__ = [
    "InputError",
    "evaluate_run",
    "export_run",
    "generate_demonstrations",
    "load_demonstrations",
    "load_export",
    "load_modenet",
    "load_navigator",
    "load_navnet",
    "load_policy",
    "load_recipe",
    "load_system",
    "open_dataset",
    "register",
    "report",
    "resume",
    "sweep",
    "train",
    "write_dataset",
]

_HOMES = {
    "InputError": "planrl.errors",
    "evaluate_run": "planrl.runs.loading",
    "export_run": "planrl.exporting.onnx_files",
    "generate_demonstrations": "planrl.commands.demos",
    "load_demonstrations": "planrl.datasets.adapting.demonstrations",
    "load_export": "planrl.exporting.runner",
    "load_modenet": "planrl.runs.policies",
    "load_navigator": "planrl.runs.policies",
    "load_navnet": "planrl.runs.policies",
    "load_policy": "planrl.runs.policies",
    "load_recipe": "planrl.config.recipe",
    "load_system": "planrl.runs.loading",
    "open_dataset": "planrl.datasets.opening",
    "register": "planrl.registry",
    "report": "planrl.experiments.reports.report",
    "resume": "planrl.training.pipeline",
    "sweep": "planrl.experiments.sweeps.sweep",
    "train": "planrl.training.pipeline",
    "write_dataset": "planrl.datasets.writing",
}


def __getattr__(name: str) -> Any:
    # On first use, so that `import planrl.planners` does not wait for torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'planrl' has no attribute {name!r}")
    return _resolve(f"{_HOMES[name]}:{name}")
