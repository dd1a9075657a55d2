"""What Cockpit asks of DBOS's queues. Each team has three: its runs, model calls and tools."""

import logging
import time
import uuid
from contextlib import AbstractContextManager, suppress
from typing import Literal

from dbos import DBOSClient, DBOSPortableJSONSerializer, WorkflowStatus
from dbos import error as dbos_errors
from sqlalchemy.exc import OperationalError

from agent_cockpit.core.store.journal import Thread
from agent_cockpit.core.workers.database import Database

Kind = Literal["runs", "models", "tools"]
APPLICATION = "cockpit"
CONDUCT = "cockpit_conduct"
JOB = "cockpit_job"
_WINDING_DOWN_MS = 10_000


def queue_name(kind: Kind, team: str) -> str:
    return f"cockpit-{kind}-{team}"


def job_workflow_id(thread: Thread, job: str) -> str:
    return f"{thread.uuid}/job/{job}"


class Queues(AbstractContextManager["Queues"]):
    """Queues is a DBOS client, which puts conductors and jobs in the queues of any team."""

    def __init__(self, database: Database, *, is_worker: bool = False) -> None:
        self._client = DBOSClient(
            system_database_url=database.url,
            serializer=DBOSPortableJSONSerializer(),
            system_database_pool_size=4,
            application_name=APPLICATION,
            # A cockpit tries again itself, and must be able to quit during an outage.
            retry_connection_errors=is_worker,
        )
        if not is_worker:  # Its warnings would draw over the screen.
            logging.getLogger("dbos").setLevel(logging.CRITICAL)

    def __exit__(self, *_: object) -> None:
        self._client.destroy()

    def call_conductor(self, thread: Thread, team: str) -> None:
        """Have a worker see to this thread, unless one does already. It may need repeating."""
        with suppress(dbos_errors.DBOSQueueDeduplicatedError, OperationalError):
            self._client.enqueue(
                {
                    "workflow_name": CONDUCT,
                    "queue_name": queue_name("runs", team),
                    "workflow_id": f"{thread.uuid}/conductor/{uuid.uuid4()}",
                    "app_version": team,
                    "deduplication_id": thread.uuid,
                },
                thread.name,
            )

    def submit(self, kind: Kind, team: str, id: str, job: str) -> None:
        """A job that was submitted before under this id is not done again."""
        self._client.enqueue(
            {
                "workflow_name": JOB,
                "queue_name": queue_name(kind, team),
                "workflow_id": id,
                "app_version": team,
            },
            job,
        )

    def cancel(self, ids: list[str]) -> None:
        self._client.cancel_workflows(ids)

    def clear_jobs(self, thread: Thread) -> None:
        """Once a run has ended: their inputs hold whole requests."""
        ended = []
        going = []
        for job in self._list(job_workflow_id(thread, "")):
            age_ms = time.time() * 1000 - (job.updated_at or 0)
            if job.status in ("ENQUEUED", "PENDING"):
                going.append(job.workflow_id)
            # A worker learns that it must stop a job by reading its status.
            elif job.status != "CANCELLED" or age_ms > _WINDING_DOWN_MS:
                ended.append(job.workflow_id)
        self._client.cancel_workflows(going)
        self._client.delete_workflows(ended)

    def forget(self, thread: Thread) -> None:
        workflows = self._list(f"{thread.uuid}/")
        self._client.delete_workflows([workflow.workflow_id for workflow in workflows])

    def _list(self, prefix: str) -> list[WorkflowStatus]:
        return self._client.list_workflows(
            workflow_id_prefix=prefix, load_input=False, load_output=False
        )
