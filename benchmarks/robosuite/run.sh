#!/usr/bin/env bash
# Train any run on robosuite that has no published result, and rewrite the tables and figures.
# Usage: benchmarks/robosuite/run.sh [options of planrl sweep]
set -euo pipefail
cd "$(dirname "$0")/../.."
python=${PYTHON:-.venv/bin/python}
results=benchmarks/results/robosuite
for part in short square nut-assembly tool-hang ur5e; do
  "$python" benchmarks/study/archive.py unpack "$results/$part" # So that finished runs are skipped.
  for sweep in benchmarks/robosuite/"$part"*.yaml; do
    "$python" -m planrl sweep "$sweep" "$@" --out "$results/$part/folders"
  done
  "$python" benchmarks/study/archive.py pack "$results/$part"
  "$python" -m planrl report "$results/$part/folders" --out "$results/$part"
done
