"""Lists as plain text."""

from datetime import UTC, datetime

import click


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    from rich.cells import cell_len, set_cell_size

    table = [[heading.upper() for heading in headings], *rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        click.echo("  ".join(map(set_cell_size, cells, widths)).rstrip())


def when(time: float | None) -> str:
    return datetime.fromtimestamp(time, UTC).astimezone().isoformat(" ", "minutes") if time else ""
