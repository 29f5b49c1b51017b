"""Writing a benchmark's page of results."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from planrl.planners import _native
from planrl.runs.versions import processor

RESULTS = Path(__file__).parents[1] / "results"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def publish(name: str, title: str, *parts: str) -> None:
    """Print a page and save it, for the module of this name."""
    machine = f"{processor().partition(',')[0]}, with the {_native.simd_level()} kernels"
    written = f"Written by `python -m benchmarks.planning.{name}` on one core of an {machine}."
    page = "\n\n".join([f"# {title}", written, *parts]) + "\n"
    (RESULTS / f"planning-{name.replace('_', '-')}.md").write_text(page)
    print(page)
