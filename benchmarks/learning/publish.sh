#!/usr/bin/env bash
# Run this folder's sweeps, or those named, and rewrite their published tables and figures.
# Usage: benchmarks/learning/publish.sh [default expert-frames twin pixels walls]
set -euo pipefail
cd "$(dirname "$0")/../.."
python=${PYTHON:-.venv/bin/python}
(($#)) || set -- default expert-frames twin pixels walls
for name; do
  "$python" -m planrl sweep "benchmarks/learning/$name.yaml" --out "runs/published/$name"
  if [[ $name == walls ]]; then
    "$python" benchmarks/learning/walls.py runs/published/walls/*/
  else
    "$python" -m planrl report "runs/published/$name" --out "benchmarks/results/$name"
  fi
  [[ $name != default ]] || "$python" benchmarks/learning/gif.py runs/published/default/*-seed3-*
done
