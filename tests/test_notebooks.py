"""The lessons: each runs, says what its figures show, and is stored as its text says."""

import json
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from radixlab.api import teaching
from radixlab.course import exercises, publishing
from radixlab.sim.isa.x86 import host

pytestmark = pytest.mark.slow

LESSONS = publishing.lessons()
every_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
# A noisy machine need not be waited for: the notebook must cope with missing figures.
IMPATIENT = "from radixlab.sim.native import engine as _native; _native.DEADLINE_SECONDS = 0.5"
BARE_MACHINE = """
import os, pathlib
from radixlab.experiments.recorded import gem5_records as records
from radixlab.models import core as _core
from radixlab.sim.program import tools
tools.find = lambda *names: None
records.load = dict
_core.CPUINFO = pathlib.Path(os.devnull)
"""
# What each lesson's prose says of its figures, in the lesson's own variables.
CLAIMS = {
    "1": """
assert counts.iloc[1:].notna().all(axis=None) and fewest == 9 and columns.max(axis=None) < 64
assert not course.proves("mul", backend="avx", limbs=fewest, options={"reduction": "early"})
assert counts.loc[9, "cycles of ladder-step"] / counts.loc[10, "cycles of ladder-step"] > 0.9
""",
    "2": """
assert (counts["vpmuludq"].max(), counts["mul"].max()) == (109, 25) and 0.85 < ratio < 1.15
assert vector.bottleneck.name == "port 0" and scalar.cycles > 2 * 25
assert scalar.bounds["cycles"]["front end"] > 0.75 * scalar.cycles
assert what_if["simulated"][10] < 1.1 * what_if["simulated"][1] < what_if["simulated"][30]
""",
    "3": """
assert slowdown["in order"] > 2 and slowdown["out of order"] < 1.1
assert pairs["in order"].iloc[0] > 1.5 * pairs["in order"].iloc[1]
assert pairs["out of order"].max() < 1.1 * pairs["out of order"].min()
assert squares["in order"].idxmin() == "interleaved"
assert squares["out of order"].idxmax() == "parallel"
assert room["unscheduled"].is_monotonic_decreasing
""",
    "4": """
assert margin["Westmere"] > margin["Skylake, the same instructions"] > margin["Skylake, with ADX"]
assert min(margin["Westmere"], margin["SiFive U74"]) > 5 and margin["Skylake, with ADX"] < -5
assert mix["carry"]["RISC-V, preshifted"] == 0 < mix["carry"]["RISC-V, unsaturated"]
assert u74.bottleneck.kind == "issue width"
""",
    "5": """
assert exactness.idxmax(axis=1).to_dict() == {"f64": 12, "x87": 10}  # Bernstein's
assert list(fits.loc["avx, 10 limbs, early"]) == [True] + [False] * 7
assert best.is_monotonic_increasing and talk.notna().all(axis=None)
""",
    "6": """
assert leak["cycles"].diff().min() > 0 and direct["cycles"].nunique() == 1
assert verdict.difference.kind == "address" and generated["passes the audit"].all()
assert radixlab.audit(source=lookup(SCAN), core="sandybridge").passed
exposed = "volatile int n; void bench(void) { for (int i = 0; i < *bench_secret; i++) n++; }"
assert cycles(lookup(exposed, secret=3)) > cycles(lookup(exposed, secret=0))  # It is set.
assert price["scan"].diff().min() > 0
examples = (radixlab.audit(source=rare, secrets=n).difference.secrets for n in (secrets, 1000))
assert list(map(bool, examples)) == [False, True]
""",
    "7": """
assert wave.handshakes == course.waveform(engine="pipeline").handshakes
assert {each.written - each.accepted + 1 for each in wave.products} == {5}
assert roomy[8] / roomy[1] < 1.2 < depths["12 registers"][8] / depths["12 registers"][1]
assert deeper["ns for each element"] < 0 < deeper["gate equivalents"]
""",
    "8": """
gem5, ours = single["gem5-direct"], single["pipeline"]
assert (single["gem5"] / ours - 1).abs().max(skipna=False) < 0.02, single.attrs
assert gaps["gem5"].abs().max() < gaps["gem5-direct"].abs().max()
assert gem5["mul, independent"] > 2 * ours["mul, independent"], single.attrs
assert gem5["adc, chained"] < 0.6 * ours["adc, chained"]
assert abs(gem5["pmuludq, chained"] - ours["pmuludq, chained"]) < 0.1
assert memory["pipeline"].item() > 2 * memory["llvm-mca"].item()
assert list(models.columns[models.isna().any()]) == ["gem5-direct"]
assert list(models.index[models.isna().any(axis=1)]) == ["mul, avx", "ladder-step, avx"]
hashes = here[["bytes on hardware", "bytes on the model"]].dropna()
assert list(hashes.iloc[:, 0]) == list(hashes.iloc[:, 1])
""",
    "9": """
assert gain["spread"][127] < 0.9 and gain["spread"][255] < 0.9 < 1 < gain["spread"][448]
assert gain["one in each lane"].min() > 1.1
assert shares["permutes"][448] > 0.8 * shares["permutes"][255] > 2 * shares["permutes"][751]
assert slower["chained calls"].is_monotonic_increasing and steps.notna().all(axis=None)
""",
}
WRONG_ANSWERS = """
for name in {names}:
    verdict = course.check(name, 10**6)
    assert verdict.state == "Not yet" and len(verdict.remark) > 20, (name, verdict)
"""


def shown(cells, *kinds):
    outputs = (output for cell in cells for output in cell.get("outputs", ()))
    return [
        output.data[kind] for output in outputs for kind in kinds if kind in output.get("data", ())
    ]


def exercises_of(cells):
    return [name for cell in cells for name in re.findall(r'course\.check\("(.+?)"', cell.source)]


def assert_complete(notebook, lesson):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [each for each in outputs if each.output_type in ("error", "stream")]
    assert len(shown(notebook.cells, "image/png")) >= 2
    for cell in filter(teaching.is_solution, notebook.cells):
        assert "<b>Right.</b>" in shown([cell], "text/html")[0], cell
    if not lesson.name.startswith("8"):
        texts = shown(notebook.cells, "text/html", "text/markdown")
        assert not [text for text in texts if "missing" in text.lower()]


@every_lesson
def test_a_lesson_runs_in_a_clean_kernel_and_its_claims_hold(lesson):
    if not {"avx2", "adx"} <= host.cpu().features:
        pytest.skip("this CPU lacks AVX2 or ADX")
    notebook = publishing.read(lesson)
    wrong = WRONG_ANSWERS.format(names=set(exercises_of(notebook.cells)))
    before, after = new_code_cell(IMPATIENT), new_code_cell(CLAIMS[lesson.name[0]] + wrong)
    notebook.cells = [before, *notebook.cells, after]
    assert_complete(publishing.run(notebook), lesson)


def test_every_lesson_survives_without_tools_records_or_a_model_of_the_host():
    lessons = [publishing.read(lesson).cells for lesson in LESSONS]
    cells = [new_code_cell(BARE_MACHINE), *(cell for lesson in lessons for cell in lesson)]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    notebook = new_notebook()
    notebook.cells = cells
    notebook.metadata = publishing.read(LESSONS[0]).metadata
    publishing.run(notebook)
    for lesson in lessons:
        texts = " ".join(shown(lesson, "text/html", "text/markdown"))
        assert "missing" in texts.lower() and not re.search(r"\bnan\b", texts, re.IGNORECASE)
        assert "Not yet" not in texts


@every_lesson
def test_the_stored_notebook_is_its_text_with_outputs(lesson):
    path = publishing.stored(lesson)
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)

    def written(cells):
        return [(cell.cell_type, cell.source, cell.metadata) for cell in cells]

    assert written(notebook.cells) == written(publishing.read(lesson).cells), (
        "Run `make notebooks`."
    )
    assert_complete(notebook, lesson)
    assert path.stat().st_size < 200_000
    words = re.sub(r'"image/png": ".*"', "", path.read_text())
    assert not re.findall(r"/(?:tmp|home|root|usr|opt|work)/|\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d", words)


def test_each_lesson_has_its_parts_and_each_exercise_one_place_and_one_solution():
    assert sorted(teaching.NOTEBOOKS.glob("*.ipynb")) == [*map(publishing.stored, LESSONS)]
    assert len(LESSONS) == 9
    for lesson in LESSONS:
        text = lesson.read_text()
        for part in ("**The question.**", "prediction = ...", "course.outcome(", "## Change it"):
            assert part in text, (lesson.name, part)
        imported = set(re.findall(r"^(?:from|import) (radixlab\S*)", text, re.MULTILINE))
        assert imported <= {"radixlab", "radixlab.course"}
    cells = [cell for lesson in LESSONS for cell in publishing.read(lesson).cells]
    solved = exercises_of(filter(teaching.is_solution, cells))
    posed = exercises_of(cell for cell in cells if not teaching.is_solution(cell))
    assert solved == posed == list(exercises.EXERCISES)


def test_a_students_copy_has_the_outputs_and_no_solutions(tmp_path):
    student, teacher = teaching.lab(tmp_path / "a b"), teaching.lab(tmp_path, solutions=True)
    assert len(student.written) == len(teacher.written) == 9
    for ours, theirs in zip(student.written, teacher.written, strict=True):
        notebook = nbformat.read(ours, as_version=4)
        nbformat.validate(notebook)
        assert shown(notebook.cells, "image/png")
        assert "Right." not in ours.read_text() and "Right." in theirs.read_text()
        assert json.loads(theirs.read_text()) == json.loads(
            (teaching.NOTEBOOKS / ours.name).read_text()
        )
