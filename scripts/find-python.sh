#!/usr/bin/env bash
# Usage: find-python.sh VERSION FOLDER. Prints the path of that Python, installing it if need be.
set -euo pipefail

for python in "$2/bin/python" "python$1"; do
  PYENV_VERSION=$1 "$python" -c 'import ensurepip, sys; print(sys.executable)' 2>/dev/null && exit 0
done
if ! command -v micromamba >/dev/null; then
  echo "Put python$1 on PATH, or install micromamba so that it can be fetched." >&2
  exit 1
fi
micromamba create --yes --quiet --prefix "$(realpath -m "$2")" --channel conda-forge "python=$1" >&2
realpath "$2/bin/python"
