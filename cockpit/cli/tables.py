"""Lists as plain text."""

from datetime import UTC, datetime

import click


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    from rich.cells import cell_len, set_cell_size

    table = [[heading.upper() for heading in headings], *rows]
    columns = zip(*table, strict=True)
    widths = [max(cell_len(cell) for cell in column) for column in columns]
    for row in table:
        padded = [set_cell_size(cell, width) for cell, width in zip(row, widths, strict=True)]
        click.echo("  ".join(padded).rstrip())


def when(time: float | None) -> str:
    """A time in the user's own zone, to the minute."""
    if not time:
        return ""
    local = datetime.fromtimestamp(time, UTC).astimezone()
    return local.isoformat(" ", "minutes")
