#!/usr/bin/env bash
# Usage: make-env.sh PYTHON FOLDER REQUIREMENTS. Gives another framework an environment of its own.
set -euo pipefail
python=$1 folder=$2 requirements=$3

cmp -s "$requirements" "$folder/installed" && exit 0
echo "Installing $requirements into $folder"
"$python" -m venv --clear "$folder"
"$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile -r "$requirements"
cp "$requirements" "$folder/installed"
