"""Takes the user's orders to stop or retry one child while its siblings go on."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agent_cockpit.core.branch import Branch
from agent_cockpit.core.engine.running.activity import Activity
from agent_cockpit.core.engine.step_ids import Order
from agent_cockpit.core.tasks import wind_up


class Siblings:
    """Siblings are the children that one join waits for. Any can be retried until all end."""

    def __init__(self, count: int) -> None:
        self.running = count
        self.ended: set[Handle] = set()


class Handle:
    """A Handle carries the user's orders to one child, across its attempts."""

    def __init__(self, siblings: Siblings, activity: Activity) -> None:
        self._siblings = siblings
        self._activity = activity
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
        self._activity.note_progress()

    async def see_out(self, attempt: asyncio.Task[Any]) -> Order | None:
        """Wait for an attempt to end. Gives the order that cut it short, if one did."""
        order: asyncio.Future[Order | None] = asyncio.get_running_loop().create_future()
        self._order = order
        try:
            with self._activity.waiting():
                await asyncio.wait((attempt, order), return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._order = None
            await wind_up(attempt)
        return order.result() if order.done() else None

    async def is_retried(self) -> bool:
        """Wait, as an ended child, for the siblings or for an order to retry."""
        siblings = self._siblings
        self._order = asyncio.get_running_loop().create_future()
        siblings.running -= 1
        siblings.ended.add(self)
        if siblings.running == 0:
            for handle in siblings.ended:
                handle._release()
        with self._activity.waiting():
            return await self._order == "retry"

    def _release(self) -> None:
        if self._order and not self._order.done():
            self._order.set_result(None)


class Orders:
    """Orders finds the child on a branch, for as long as the user can stop or retry it."""

    def __init__(self, activity: Activity) -> None:
        self.stopped: set[str] = set()
        """The ids of the handbacks which only say that the user stopped a child."""
        self._activity = activity
        self._handles: dict[Branch, Handle] = {}

    @contextmanager
    def taking(self, branch: Branch, siblings: Siblings) -> Iterator[Handle]:
        handle = Handle(siblings, self._activity)
        self._handles[branch] = handle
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
