#!/usr/bin/env bash
# Installs OMPL if need be, runs the planning benchmark beside it, and writes the tables and plots.
set -euo pipefail

if [[ $# -lt 1 || ! -f "$1/ur5/problems.tar.bz2" ]]; then
    echo "usage: $0 FOLDER [--quick] [pytest options], where FOLDER holds MotionBenchMaker's ur5/problems.tar.bz2" >&2
    exit 2
fi
problems=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/../.."

python=${PYTHON:-$([[ -x .venv/bin/python ]] && echo .venv/bin/python || echo python3)}
ompl=${OMPL_PREFIX:-${XDG_CACHE_HOME:-$HOME/.cache}/planrl-ompl-1.7.0}

if ! compgen -G "$ompl/lib/libompl*" >/dev/null; then
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "installing OMPL needs micromamba, mamba or conda; or set OMPL_PREFIX" >&2
        exit 2
    fi
    "$conda" create --yes --quiet --prefix "$ompl" --override-channels --channel conda-forge \
        ompl=1.7.0 libboost-headers=1.88 eigen=3.4
fi
cmake -S benchmarks/planning/ompl -B build/ompl-peer --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$ompl"
cmake --build build/ompl-peer

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 exec "$python" -m pytest benchmarks/planning \
    --ompl=build/ompl-peer/ompl_peer --motionbenchmaker="$problems" --publish \
    --benchmark-columns=median,iqr,rounds --benchmark-time-unit=ms "$@"
