"""PLANRL: a motion planner far from objects, imitation-bootstrapped RL near them."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from planrl.commands.demos import generate_demonstrations
    from planrl.data.fitting import load_demonstrations
    from planrl.data.formats.opening import open_dataset
    from planrl.data.formats.writing import write_dataset
    from planrl.errors import InputError
    from planrl.exporting.onnx_files import export_run
    from planrl.recipe import load_recipe
    from planrl.registry import register
    from planrl.training.pipeline import resume, train
    from planrl.training.reports.report import report
    from planrl.training.saved_parts import load_modenet, load_navigator, load_navnet, load_policy
    from planrl.training.saved_run import evaluate_run, load_system
    from planrl.training.sweeps.sweep import sweep

__all__ = [
    "InputError",
    "evaluate_run",
    "export_run",
    "generate_demonstrations",
    "load_demonstrations",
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
    "evaluate_run": "planrl.training.saved_run",
    "export_run": "planrl.exporting.onnx_files",
    "generate_demonstrations": "planrl.commands.demos",
    "load_demonstrations": "planrl.data.fitting",
    "load_modenet": "planrl.training.saved_parts",
    "load_navigator": "planrl.training.saved_parts",
    "load_navnet": "planrl.training.saved_parts",
    "load_policy": "planrl.training.saved_parts",
    "load_recipe": "planrl.recipe",
    "load_system": "planrl.training.saved_run",
    "open_dataset": "planrl.data.formats.opening",
    "register": "planrl.registry",
    "report": "planrl.training.reports.report",
    "resume": "planrl.training.pipeline",
    "sweep": "planrl.training.sweeps.sweep",
    "train": "planrl.training.pipeline",
    "write_dataset": "planrl.data.formats.writing",
}


def __getattr__(name: str) -> Any:
    # On first use, so that `import planrl.planners` does not wait for torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'planrl' has no attribute {name!r}")
    return pkgutil.resolve_name(f"{_HOMES[name]}:{name}")
