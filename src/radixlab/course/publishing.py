"""`make notebooks`: runs each lesson of notebooks/text/, and stores it with its outputs.

python -m radixlab.course.publishing [NUMBER...]
"""

import os
import sys
import tempfile
from pathlib import Path

import jupytext  # type: ignore[import-untyped]
import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from traitlets.config import Config

from radixlab.api.teaching import NOTEBOOKS

SECONDS = 300
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def lessons() -> list[Path]:
    return sorted((NOTEBOOKS / "text").glob("*.md"))


def stored(lesson: Path) -> Path:
    return NOTEBOOKS / lesson.with_suffix(".ipynb").name


def read(lesson: Path) -> NotebookNode:
    """A cell that puts figures into a sentence is folded, so that the sentence reads as prose."""
    notebook: NotebookNode = jupytext.read(lesson, fmt="md")
    notebook.metadata = nbformat.from_dict(_METADATA)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = nbformat.from_dict({k: v for k, v in cell.metadata.items() if k == "tags"})
        if cell.cell_type == "code" and 'course.say(f"' in cell.source:
            cell.metadata.jupyter = {"source_hidden": True}
    return notebook


def run(notebook: NotebookNode) -> NotebookNode:
    """In a clean kernel and an empty folder, without the hardware that this user has imported."""
    with tempfile.TemporaryDirectory(prefix="radixlab-") as folder:
        sockets = Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"})
        client = NotebookClient(notebook, timeout=SECONDS, record_timing=False, config=sockets)
        client.execute(cwd=folder, env=os.environ | {"RADIXLAB_HARDWARE": folder})
    notebook.metadata = nbformat.from_dict(_METADATA)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        # The plain form repeats the rich one, and says whether the result was cached.
        if len(output.get("data", ())) > 1:
            del output.data["text/plain"]
    return notebook


def main(numbers: list[str]) -> None:
    known = {lesson.name.partition("-")[0]: lesson for lesson in lessons()}
    if unknown := [number for number in numbers if number not in known]:
        sys.exit(f"Error: There is no lesson {unknown[0]}. Choose from: {', '.join(known)}.")
    for lesson in (known[number] for number in numbers or known):
        nbformat.write(run(read(lesson)), stored(lesson))
        print(f"Wrote notebooks/{stored(lesson).name}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
