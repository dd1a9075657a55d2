"""Running a team from Python."""

from agent_cockpit.api.functions import resume, run, stream, stream_resume

__all__ = ["resume", "run", "stream", "stream_resume"]
