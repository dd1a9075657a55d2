"""The tools of the generated apps: plain functions, which every framework accepts."""

import itertools

_serial = itertools.count(1)


def look_up(query: str) -> str:
    """Look something up."""
    return f"MK-found-{query} There are three entries."


def book(item: str) -> str:
    """Book an item."""
    return f"MK-booked-{item} It is yours."


def job_status(job: str) -> str:
    """Say how far a job has come."""
    return f"The job {job} has done {next(_serial)} steps."


def fetch_price(item: str) -> str:
    """Fetch a price."""
    if item.startswith("bad"):
        raise TimeoutError("The shop did not answer.")
    return f"MK-price-{item} It costs 9."


def fetch_rate(currency: str) -> str:
    """Fetch an exchange rate."""
    if currency.startswith("bad"):
        raise ConnectionError("The rates service is down.")
    return f"MK-rate-{currency} It is 1.5."
