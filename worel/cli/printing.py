"""Prints results as text tables or as JSON."""

import json
from collections.abc import Iterable, Mapping

import click

from worel.utils.display import Row, format_text_table

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_table(rows: Iterable[Row]) -> None:
    """Print `rows` in aligned columns, with three decimals for a float."""
    cell_rows = [[f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    if cell_rows:
        click.echo(format_text_table(cell_rows[0], cell_rows[1:]))


def print_json(result: Mapping[str, object]) -> None:
    """Print `result` as one line of ASCII JSON."""
    click.echo(json.dumps(result, allow_nan=False))
