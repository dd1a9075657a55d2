"""An agent whose history is summarized after every second turn."""

from adk_script import Scripted, agent
from google.adk.apps.app import App, EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer

model = Scripted(model="gemini-2.5-flash", agent="summarizer", replies=["They chatted."])
compaction = EventsCompactionConfig(
    summarizer=LlmEventSummarizer(llm=model), compaction_interval=2, overlap_size=0
)
app = App(name="compacted", root_agent=agent("host", "Yes."), events_compaction_config=compaction)
