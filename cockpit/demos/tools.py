"""The demos' tools. Only the model is scripted: these really run."""

_NOTES = {
    "moon": "The Moon returns to the same place in the sky every 24.84 hours.",
    "fundy": "Bay of Fundy: the range reaches about 16 m. The bay resonates in about 13 hours.",
    "newton": "1687: Newton's Principia explains the tides by gravity.",
    "bar": "High water: Saturday 06:10, Sunday 07:00. The bar has 2 m for two hours each side.",
    "forecast": "Saturday and Sunday: south-west 3 to 4, slight sea, good visibility.",
    "lock": "Small craft may pass from 05:00 daily, except on Saturdays.",
}


def search_notes(topic: str) -> str:
    """Look a topic up in the notes."""
    return _NOTES.get(topic.lower(), f"No note on that. Try: {', '.join(_NOTES)}.")


def divide(number: float, by: float) -> float:
    """Divide one number by another."""
    return number / by


def free_seats(sailing: str) -> int:
    """How many seats are left on a sailing, such as 9:40."""
    return {"9:40": 3, "12:15": 41}.get(sailing, 0)


def post_notice(where: str, text: str) -> str:
    """Post a notice. In the demo it goes nowhere."""
    return f"Posted {len(text.split())} words to the {where}."
