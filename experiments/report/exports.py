"""A table as Markdown and as LaTeX. All of its text stays text."""

import re

from radixlab.experiments.table.results import Table

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&#~$@]|:(?=//)|(?<=www)\.")
_MARKDOWN_LIST = re.compile(r"^([-+=]|\d+[.)](?= ))")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After the end of a row, LaTeX would take a bare [ or * for an argument.
    | {sign: f"{{{sign}}}" for sign in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r'\texttt{"}',
        # pdfLaTeX cannot read these two, which our own tables have.
        "⁻": r"$^-$",
        "−": r"$-$",
    }
)


def markdown(table: Table) -> str:
    def line(*texts: str) -> str:
        return f"| {' | '.join(texts)} |"

    lines = [
        line("", *(_markdown(table.name_of(column.key)) for column in table.columns)),
        line(":--", *["--:"] * len(table.columns)),
    ]
    for title, rows in table.sections():
        lines.append(line(f"**{_markdown(title)}**", *[""] * len(table.columns)))
        for row in rows:
            figures = (table.text(row, column) for column in table.columns)
            lines.append(line(*map(_markdown, (row.label, *figures))))
    about, *notes = (
        _MARKDOWN_LIST.sub(lambda start: f"{start[0][:-1]}\\{start[0][-1]}", _markdown(text))
        for text in (table.about, *_notes(table))
    )
    parts = (f"## {_markdown(table.title)}", about, "\n".join(lines), *notes)
    return "\n\n".join(filter(None, parts)) + "\n"


def latex(table: Table) -> str:
    """A `table` environment. It needs the package graphicx, to shrink to the line's width."""

    def line(*texts: str) -> str:
        return " & ".join(texts) + r" \\"

    groups = (rf"\multicolumn{{{span}}}{{c}}{{{_latex(name)}}}" for name, span in table.groups())
    lines = [
        r"% Needs \usepackage{graphicx}.",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex(table.title)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
        r"\hline",
        line("", *groups),
        line("", *(_latex(column.title) for column in table.columns)),
    ]
    for title, rows in table.sections():
        heading = rf"\multicolumn{{{len(table.columns) + 1}}}{{l}}{{\emph{{{_latex(title)}}}}}"
        lines += [r"\hline", line(heading)]
        for row in rows:
            figures = (_latex(table.text(row, column)) for column in table.columns)
            lines.append(line(_latex(row.label), *(re.sub("^-(?=\\d)", "$-$", f) for f in figures)))
    lines += [r"\hline", r"\end{tabular}}", r"\par\smallskip\footnotesize\raggedright"]
    lines += [rf"{_latex(text)}\par" for text in (table.about, *_notes(table)) if text]
    return "\n".join([*lines, r"\end{table}", ""])


def _notes(table: Table) -> list[str]:
    notes = [f"[{number}] {text}" for number, text in enumerate(table.footnotes(), 1)]
    return [*notes, *table.machines(), f"radixlab {table.radixlab}, {table.name}, {table.created}."]


def _markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(_LATEX))
