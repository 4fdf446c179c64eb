"""A paper's claims, as an experiment's file declares them, and the verdicts that its cells give."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Literal, Self

from pydantic import BaseModel, model_validator

from radixlab.experiments.table import margins
from radixlab.experiments.table.results import (
    MIXED,
    Cell,
    Check,
    Line,
    Subject,
    Table,
    Verdict,
    mixed,
)

# In percent, for every claim about cycles. No claim can choose its own.
TOLERANCE = 5

# A row's label and a column's key.
Place = tuple[str, str]
TestName = Literal["equal", "near", "at-most", "faster", "slightly-faster", "lower"]


@dataclass(frozen=True)
class Test:
    """`holds` is told by how many percent our figure exceeds the other."""

    rule: str
    holds: Callable[[float], bool]


TESTS: dict[TestName, Test] = {
    "equal": Test("exactly equal", lambda gap: gap == 0),
    "near": Test(f"within {TOLERANCE}%", lambda gap: abs(gap) <= TOLERANCE),
    "at-most": Test(f"at most {TOLERANCE}% more", lambda gap: gap <= TOLERANCE),
    "faster": Test(f"over {TOLERANCE}% fewer cycles", lambda gap: gap < -TOLERANCE),
    "slightly-faster": Test("fewer cycles", lambda gap: gap < 0),
    "lower": Test(f"over {TOLERANCE}% lower", lambda gap: gap < -TOLERANCE),
}
_SUBJECTS: dict[str, Subject] = {
    "microbenchmark": "model",
    "source": "model",
    "peer": "model",
    "kernel": "kernel",
}


class Against(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Other columns of the same rows, other rows of the same columns, or the paper's `figure`."""

    columns: list[str] = []
    rows: list[str] = []
    figure: int | float | str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.columns) + bool(self.rows) + (self.figure is not None) != 1:
            raise ValueError("give one of columns, rows and figure")
        return self


class Claim(BaseModel, frozen=True, extra="forbid"):
    paper: str
    where: str = ""
    says: str
    note: str = ""
    test: TestName
    rows: list[str]
    columns: list[str]
    against: Against

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.rows and self.columns):
            raise ValueError("name at least one row and one column")
        if len(self.against.columns) not in (0, len(self.columns)):
            raise ValueError("against.columns needs one column for each of columns")
        if len(self.rows) > 1 and len(self.against.rows) not in (0, len(self.rows)):
            raise ValueError("against.rows needs one row for each of rows")
        if isinstance(self.against.figure, str) and self.test != "equal":
            raise ValueError("only the test 'equal' compares text")
        return self

    def pairs(self) -> Iterator[tuple[Place, Place | None]]:
        """Each cell under test, and any that it is compared with. One row may face many."""
        others = self.against.rows or self.rows
        rows = zip(self.rows * (len(others) // len(self.rows)), others, strict=True)
        columns = zip(self.columns, self.against.columns or self.columns, strict=True)
        for (row, other_row), (key, other_key) in product(rows, columns):
            yield (row, key), (other_row, other_key) if self.against.figure is None else None

    def subject(self, kinds: Mapping[str, str]) -> Subject:
        """Whose code the rows run, given each row's kind. Raises unless they agree."""
        found = {_SUBJECTS.get(kinds[label]) for label in (*self.rows, *self.against.rows)}
        if len(found) > 1 or (subject := found.pop()) is None:
            raise ValueError(f"claim '{self.says}' must name only kernels, or only others' code")
        return subject

    def verdict(self, table: str, subject: Subject, checks: list[Check]) -> Verdict:
        stated = self.model_dump(include={"paper", "where", "says", "note"})
        rule = TESTS[self.test].rule
        return Verdict(**stated, table=table, subject=subject, rule=rule, checks=checks)


def judge(claim: Claim, table: Table) -> Verdict:
    rows = {row.label: row for row in table.rows}
    subject = claim.subject({label: row.kind for label, row in rows.items()})
    checks = [_check(claim, table, rows, *pair) for pair in claim.pairs()]
    return claim.verdict(table.name, subject, checks)


def _check(
    claim: Claim, table: Table, rows: Mapping[str, Line], of: Place, against: Place | None
) -> Check:
    def read(label: str, key: str) -> tuple[Cell, str]:
        return rows[label].cells[key], table.figure_text(rows[label], table.column(key))

    ours, our_text = read(*of)
    figure = claim.against.figure
    theirs, their_text = read(*against) if against else (Cell(value=figure), str(figure))
    versus = f" against {against[0]}" if against and against[0] != of[0] else ""
    check = Check(
        what=f"{of[0]}{versus}, {table.name_of(of[1])}", ours=our_text, against=their_text
    )
    if mixed((ours, theirs)):
        return check.model_copy(update={"missing": MIXED})
    if ours.number is not None and theirs.number:
        gap = 100 * (ours.number / theirs.number - 1)
        error = margins.between(ours, theirs)
        within = {"faster": max(error, TOLERANCE), "slightly-faster": error, "lower": TOLERANCE}
        close = claim.test in within and abs(gap) <= within[claim.test]
        outcome = {"gap": gap, "holds": TESTS[claim.test].holds(gap), "too_close": close}
        return check.model_copy(update=outcome)
    first, second = (cell.infeasible or cell.value for cell in (ours, theirs))
    if claim.test == "equal" and first is not None and second is not None:
        return check.model_copy(update={"holds": first == second})
    reason = ours.missing or theirs.missing or "The table has no such figure."
    return check.model_copy(update={"missing": reason})
