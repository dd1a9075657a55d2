#!/usr/bin/env bash
# Install the last commit as a wheel and from a git URL, each into a clean environment,
# and use it from a folder that has a `core` package of its own. Usage: check-install.sh PYTHON
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for name in wheel git; do "$1" -m venv "$scratch/$name"; done
export COCKPIT_HOME="$scratch/home" PIP_DISABLE_PIP_VERSION_CHECK=1
cd "$scratch"

git clone --quiet "$repo" source
git/bin/pip wheel --quiet --no-deps --wheel-dir dist ./source
wheel/bin/pip install --quiet dist/*.whl
git/bin/pip install --quiet "git+file://$repo"

# A subpackage that pyproject.toml does not list would silently be left out.
git -C source ls-files cockpit core widgets | sed 's|^cockpit/||' | sort >expected
wheel/bin/python -m zipfile -l dist/*.whl | sed -n 's|^agent_cockpit/\([^ ]*\) .*|\1|p' | sort >packed
diff expected packed

mkdir -p project/core
cd project
echo 'FACT = "from my own core"' >core/__init__.py
printf 'import core\n\ndef fact() -> str:\n    return core.FACT\n' >tools.py
echo '{root: a, agents: {a: {instruction: Look it up., tools: ["tools.py:fact"]}}}' >team.yaml
echo '{pace: 0, replies: {a: [{call: fact}, Done.]}}' >script.yaml
cat >test_team.py <<'END'
def test_the_fixture_is_there(cockpit):
    run = cockpit.run("team.yaml", "go", replies={"a": [{"call": "fact"}, "Done."]})
    assert run.saw("a", "from my own core")
END

for name in wheel git; do
  "../$name/bin/cockpit" demo --fast --headless >demo.txt
  grep "research — complete" demo.txt
  "../$name/bin/cockpit" run team.yaml go --model script:script.yaml --headless >run.txt
  grep "from my own core" run.txt
  echo "The $name install works."
done

# Only now, as the command must work without pytest.
../wheel/bin/pip install --quiet pytest
../wheel/bin/pytest --quiet test_team.py
