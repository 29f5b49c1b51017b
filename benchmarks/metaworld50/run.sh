#!/usr/bin/env bash
# Run MetaWorld's 50 tasks, or some of them, and add them to the published table.
# Usage: benchmarks/metaworld50/run.sh [task=NAME,NAME] [options of planrl sweep]
set -euo pipefail
cd "$(dirname "$0")/../.."
python=${PYTHON:-.venv/bin/python}
"$python" -m planrl sweep benchmarks/metaworld50/sweep.yaml "$@" --out runs/published/metaworld50
"$python" benchmarks/metaworld50/table.py runs/published/metaworld50
