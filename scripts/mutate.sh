#!/usr/bin/env bash
# Usage: mutate.sh COSMIC_RAY_BIN TEST_BIN. Mutates a copy of the rules, and lists the survivors.
set -euo pipefail
PATH="$(realpath "$2"):$(realpath "$1"):$PATH"
copy=.cache/mutation

rm -rf "$copy" && mkdir -p "$copy"
cp -r cockpit "$copy/agent_cockpit"
cp -r core widgets "$copy/agent_cockpit"
cp -r tests pyproject.toml "$copy"
cd "$copy"
# A mutant of the same size, made within the same second, would reuse the last one's bytecode.
export PYTHONDONTWRITEBYTECODE=1
python -m compileall -q --invalidation-mode checked-hash agent_cockpit

cosmic-ray baseline tests/mutation/rules.toml
cosmic-ray init tests/mutation/rules.toml session.sqlite
cr-filter-operators session.sqlite tests/mutation/rules.toml
cosmic-ray exec tests/mutation/rules.toml session.sqlite
cr-report --surviving-only --show-diff session.sqlite
