import subprocess
import sys
from typing import get_args

from agent_cockpit.core.driver import Source
from agent_cockpit.core.sources import catalog
from tests.core.sources.replaying import recording


def test_every_source_has_one_row_whose_classes_bear_its_name():
    assert sorted(catalog.SOURCES) == sorted(get_args(Source))
    for name, entry in catalog.SOURCES.items():
        assert name == entry.decoder.SOURCE
    for name, entry in catalog.SERVED.items():
        assert name == entry.client.SOURCE


def test_replaying_a_file_imports_neither_httpx_nor_the_engine():
    command = [sys.executable, "-X", "importtime", "-m", "agent_cockpit", "replay", "--json"]
    done = subprocess.run(
        [*command, recording("plain-private")], capture_output=True, text=True, check=True
    )
    assert "agent_cockpit.core.sources.catalog" in done.stderr
    assert "httpx" not in done.stderr
    assert "agent_cockpit.core.engine.running" not in done.stderr
    assert "agent_cockpit.core.engine.agents" not in done.stderr
