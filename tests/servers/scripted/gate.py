"""Lets a test hold a served model in the middle of a reply."""

import asyncio
import os
import re
from pathlib import Path


async def words_of(text):
    """The text word by word. At HOLD it waits, for as long as the gate file exists."""
    for word in re.findall(r"\S+\s*", text):
        await asyncio.sleep(0.01)
        if word.strip() != "HOLD":
            yield word
            continue
        while await asyncio.to_thread(Path(os.environ["GATE"]).exists):
            await asyncio.sleep(0.02)
