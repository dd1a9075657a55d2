"""The team's one tool."""

from pathlib import Path


def publish(notice: str) -> str:
    """Put a notice on the harbour's board."""
    with Path("board.txt").open("a", encoding="utf-8") as board:
        print(notice, file=board)
    return "Published."
