"""LangGraph servers, and what LangGraph streams in a process."""
