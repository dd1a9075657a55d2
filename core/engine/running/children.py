"""Lets the user stop or retry one child while its siblings go on."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Literal

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.engine.results import Result
from agent_cockpit.core.tasks import spawn, wind_up

Order = Literal["stop", "retry"]


class Siblings:
    """Children that one join waits for. Any can be retried until the last has ended."""

    def __init__(self, count: int) -> None:
        self.running = count
        self.ended: set[Handle] = set()


class Handle:
    """One child, across its attempts."""

    def __init__(self, siblings: Siblings) -> None:
        self._siblings = siblings
        self._order: asyncio.Future[Order | None] | None = None

    def refusal(self, order: Order) -> str | None:
        if self._order is None or self._order.done():
            return "That child is just starting or stopping. Try again in a moment."
        if order == "stop" and self in self._siblings.ended:
            return "That child has already ended."
        return None

    def give(self, order: Order) -> None:
        assert self._order is not None
        if self in self._siblings.ended:
            self._siblings.ended.remove(self)
            self._siblings.running += 1
        self._order.set_result(order)

    async def attempt(self, work: Coroutine[None, None, Result]) -> Result | Order:
        """The child's result, or the order that cut it short."""
        order = self._order = asyncio.get_running_loop().create_future()
        task = spawn(work)
        try:
            await asyncio.wait((task, order), return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._order = None
            await wind_up(task)
        return (order.result() if order.done() else None) or task.result()

    async def is_retried(self) -> bool:
        """Wait, as an ended child, for the siblings or for an order to retry."""
        siblings = self._siblings
        self._order = asyncio.get_running_loop().create_future()
        siblings.running -= 1
        siblings.ended.add(self)
        for handle in siblings.ended if not siblings.running else ():
            if handle._order and not handle._order.done():
                handle._order.set_result(None)
        return await self._order == "retry"


class Supervisor:
    def __init__(self) -> None:
        self._handles: dict[Branch, Handle] = {}

    @contextmanager
    def watching(self, branch: Branch, siblings: Siblings) -> Iterator[Handle]:
        handle = self._handles[branch] = Handle(siblings)
        try:
            yield handle
        finally:
            self._handles.pop(branch, None)

    def refusal(self, order: Order, branch: Branch) -> str | None:
        if branch not in self._handles:
            return "That child has ended, and its result has already been handed on."
        return self._handles[branch].refusal(order)

    def give(self, order: Order, branch: Branch) -> None:
        self._handles[branch].give(order)
