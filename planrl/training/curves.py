"""A run's learning curves."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from planrl.files import replacing


def draw_curves(
    rows: Sequence[Mapping[str, float | None]], settings: Iterable[str], title: str, path: Path
) -> None:
    """Plot success and the share of BC's actions against environment steps."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    success, share = figure.subplots(1, 2, sharex=True, sharey=True)
    lines = [(success, "train", "-"), *((success, name, "o--") for name in settings)]
    for axes, column, style in [*lines, (share, "bc_share", "-")]:
        points = [(row["env_steps"], row[column]) for row in rows if row.get(column) is not None]
        axes.plot([x for x, _ in points], [y for _, y in points], style, label=column)
    for axes, name in ((success, "Success"), (share, "Share of actions from BC")):
        axes.set(title=name, xlabel="environment steps", ylim=(-0.03, 1.03))
        axes.grid(alpha=0.3)
    success.legend(loc="lower right")
    figure.suptitle(title, parse_math=False)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)
