"""How large a lead must be before a table calls it, by where the figures came from."""

from radixlab.experiments.table.results import Cell
from radixlab.models.core import accuracy


def record_of(cell: Cell) -> accuracy.Record | None:
    """Only the pipeline engine is scored."""
    if cell.provenance.get("engine") != "pipeline":
        return None
    return accuracy.record_of(str(cell.provenance["core_hash"]))


def is_checked(cell: Cell) -> bool:
    return bool(cell.provenance.get("host") or record_of(cell))


def between(*cells: Cell) -> float:
    """In percent. It is 0 for figures that nothing timed, such as a paper's or an area."""
    return max(map(_margin, cells))


def _margin(cell: Cell) -> float:
    origin = cell.provenance
    if record := record_of(cell):
        return record.margin
    if isinstance(spread := origin.get("spread"), float):
        return 100 * spread
    return accuracy.widest_margin() if origin.get("cycles") else 0
