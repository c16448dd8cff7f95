"""Markdown tables, printed as their rows come."""

from collections.abc import Iterable


def figure(value: float) -> str:
    """Three significant digits."""
    return f"{float(f'{value:.3g}'):,.12g}"


def print_row(cells: Iterable[object]) -> None:
    texts = (figure(cell) if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_head(*names: str) -> None:
    print()
    print_row(names)
    print("|" + "---|" * len(names))
