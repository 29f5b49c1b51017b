#!/usr/bin/env bash
# Train any of the study's runs that have no published result, and redraw its figures and tables.
# Usage: benchmarks/study/run.sh [main|pixels|ablations] [key=value ...] [options of planrl sweep]
set -euo pipefail
cd "$(dirname "$0")/../.."
python=${PYTHON:-.venv/bin/python}
parts=(main pixels ablations)
if [[ -e benchmarks/study/${1:-}.yaml ]]; then
  parts=("$1")
  shift
fi
for part in "${parts[@]}"; do
  out=benchmarks/results/study/$part
  "$python" benchmarks/study/archive.py unpack "$out" # So that the finished runs are skipped.
  "$python" -m planrl sweep "benchmarks/study/$part.yaml" "$@" --out "$out/folders"
  "$python" benchmarks/study/archive.py pack "$out"
  "$python" -m planrl report "$out/folders" --out "$out"
done
"$python" benchmarks/study/page.py
