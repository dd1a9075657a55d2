#!/usr/bin/env bash
# Usage: find-postgres.sh FOLDER. Prints the folder of PostgreSQL's programs, installing them if need be.
set -euo pipefail

for initdb in "$1/bin/initdb" "$(command -v initdb || true)" /usr/lib/postgresql/*/bin/initdb; do
  [ -x "$initdb" ] && dirname "$(realpath "$initdb")" && exit 0
done
if ! command -v micromamba >/dev/null; then
  echo "Put PostgreSQL's initdb on PATH, or install micromamba so that it can be fetched." >&2
  exit 1
fi
micromamba create --yes --quiet --prefix "$(realpath -m "$1")" --channel conda-forge postgresql >&2
realpath "$1/bin"
