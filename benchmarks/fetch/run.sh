#!/usr/bin/env bash
# Record the demonstrations, run the sweep and rewrite its published tables. Needs gymnasium-robotics.
# Usage: benchmarks/fetch/run.sh [options of planrl sweep]
set -euo pipefail
cd "$(dirname "$0")/../.."
python=${PYTHON:-.venv/bin/python}
mkdir -p runs/published
[[ -e runs/published/fetch.hdf5 ]] || "$python" examples/fetch/record.py runs/published/fetch.hdf5
"$python" -m planrl sweep benchmarks/fetch/sweep.yaml --out runs/published/fetch "$@"
"$python" -m planrl report runs/published/fetch --out benchmarks/results/fetch
