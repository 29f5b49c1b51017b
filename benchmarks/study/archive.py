"""Keep a sweep's finished runs as one table, `folders.jsonl`, in place of a folder for each.

Usage: python benchmarks/study/archive.py {pack,unpack} RESULTS...

Each of RESULTS is a folder such as `benchmarks/results/study/main`, whose runs go in `folders/`. A
line of the table has a run's name, and the text of each file that `planrl report` reads.
"""

import argparse
import json
from pathlib import Path

from planrl.errors import check_format
from planrl.files import write_atomically

FORMAT = 1
TABLE = "folders.jsonl"
FILES = ("recipe.yaml", "metrics.csv", "summary.json")
"""The summary marks a finished run, so it is written last."""


def read(results: Path) -> dict[str, dict[str, str]]:
    """Return the table's rows by the runs' names."""
    table = results / TABLE
    rows = list(map(json.loads, table.read_bytes().splitlines())) if table.exists() else []
    for row in rows:
        check_format(table, row["format"], FORMAT)
    return {row["name"]: row for row in rows}


def pack(results: Path) -> None:
    """Add the finished runs to the table. Those that have no folder here stay in it."""
    rows: dict[str, dict] = read(results)
    for summary in results.glob("folders/[!.]*/summary.json"):
        texts = {name: summary.with_name(name).read_bytes().decode() for name in FILES}
        rows[summary.parent.name] = {"format": FORMAT, "name": summary.parent.name, **texts}
    lines = (json.dumps(rows[name]) + "\n" for name in sorted(rows))
    write_atomically(results / TABLE, "".join(lines).encode())


def unpack(results: Path, out: Path | None = None) -> list[Path]:
    """Return a folder in `out` for each of the table's runs. Files that are there are kept."""
    rows, out = read(results), out or results / "folders"
    for run, row in rows.items():
        (out / run).mkdir(parents=True, exist_ok=True)
        for name in FILES:
            if not (out / run / name).exists():
                (out / run / name).write_bytes(row[name].encode())
    return [out / run for run in rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("pack", "unpack"))
    parser.add_argument("results", nargs="+", type=Path)
    arguments = parser.parse_args()
    for each in arguments.results:
        {"pack": pack, "unpack": unpack}[arguments.action](each)
