"""The pieces of HTML with which a result shows itself in Jupyter."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

GOOD, BAD, NEUTRAL = "#2e8b57", "#c0392b", "#8a8f98"


def card(headline: str, *parts: str, colour: str = NEUTRAL) -> str:
    """`headline` is text, and `parts` are HTML."""
    style = f"border-left: 4px solid {colour}; padding: 0.2em 0.8em; margin: 0.3em 0"
    return f'<div style="{style}"><b>{escape(headline)}</b>{"".join(parts)}</div>'


def line(text: str) -> str:
    return f"<div>{escape(text)}</div>"


def table(rows: Iterable[Sequence[object]], headings: Sequence[str] = (), texts: int = 1) -> str:
    """The first `texts` columns are set to the left, and the rest, being figures, to the right."""

    def row(tag: str, cells: Sequence[object]) -> str:
        sides = ["left"] * texts + ["right"] * len(cells)
        return "".join(
            f'<{tag} style="text-align: {side}">{escape(str(cell))}</{tag}>'
            for side, cell in zip(sides, cells, strict=False)
        )

    head = f"<thead><tr>{row('th', headings)}</tr></thead>" if headings else ""
    body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in rows)
    return f'<table style="margin: 0.3em 0">{head}<tbody>{body}</tbody></table>'


def details(named: Mapping[str, object]) -> str:
    return table(((name, value) for name, value in named.items() if value), texts=2)
