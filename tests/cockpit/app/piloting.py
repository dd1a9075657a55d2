"""Drives an app with the bytes that a terminal sends, and waits for it without sleeping."""

from textual import events
from textual._xterm_parser import XTermParser
from textual.geometry import Size
from textual.keys import _character_to_key, key_to_character
from textual.pilot import Pilot


class QuickPilot(Pilot):
    """Textual's pilot sleeps twice after each key. This one waits until nothing is left to do."""

    async def press(self, *keys):
        for key in keys:
            self.post(key)
            await self.pause()

    def post(self, *keys):
        """Keys that arrive together, before the app can take any."""
        for key in keys:
            if len(key) == 1:
                self._deliver(events.Key(_character_to_key(key), key))
            else:
                self._deliver(events.Key(key, key_to_character(key)))

    def feed(self, sent):
        """What a terminal sends, read all at once."""
        for event in XTermParser().feed(sent):
            self._deliver(event)

    async def resize_terminal(self, width, height):
        self.post_resize(width, height)
        await self.pause()

    def post_resize(self, width, height):
        size = Size(width, height)
        self.app._driver._size = size
        self._deliver(events.Resize(size, size))

    async def pause(self, delay=None):
        calm_rounds = 0
        while calm_rounds < 2 and not self.has_ended:
            await self._wait_for_screen()
            await self.app.animator.wait_until_complete()
            if self.has_ended or self._is_busy():
                calm_rounds = 0
            else:
                calm_rounds += 1
            if not self.has_ended:
                self.app._check_resize()
                self.app.screen._on_timer_update()

    @property
    def has_ended(self):
        return self.app._exit or self.app._exception is not None or not self.app.is_running

    def _is_busy(self):
        screen = self.app.screen
        if screen._callbacks or screen._layout_required or screen._scroll_required:
            return True
        nodes = [self.app, *screen.walk_children(with_self=True)]
        return any(node.message_queue_size or node._next_callbacks for node in nodes)

    def _deliver(self, event):
        self.app.post_message(event.set_sender(self.app))


def click(x, y):
    """The bytes of a click on this cell."""
    return f"\x1b[<0;{x + 1};{y + 1}M\x1b[<0;{x + 1};{y + 1}m"


def pasted(text):
    """The bytes of a bracketed paste."""
    return f"\x1b[200~{text}\x1b[201~"
