"""Rewrites our copy of lib25519's published X25519 timings from its pinned source.

An argument is the path of that source, which is otherwise fetched as `make peers` does.
"""

import re
import sys
import tempfile
from pathlib import Path

from radixlab.experiments.evidence import corpus
from radixlab.experiments.peers import lib25519_corpus
from radixlab.models import output
from radixlab.models.errors import RadixlabError

# Unlike `benchmarks`, this has the implementations that need ADX or AVX-512.
_FOLDER = "benchmarks+exp"
_CREDIT = (
    f"Measured by the authors of lib25519, and published in the folder {_FOLDER} of its version "
    f"{lib25519_corpus.VERSION}, which they placed in the public domain. Each figure is the cycles "
    "of one crypto_nP_montgomery25519."
)
_FIGURE = re.compile(
    r"^nP_montgomery25519 (\d+) implementation (\S+) compiler (\S+) ([^;\n]*).*\n"
    r"nP_montgomery25519 \1 32 (\d+) ",
    re.MULTILINE,
)


def parse(text: str) -> corpus.Benchmarks:
    cycles: dict[str, dict[str, int]] = {}
    for _, name, compiler, flags, figure in _FIGURE.findall(text):
        levels = [each for each in corpus.LEVELS if f"-m{each}" in flags.split()]
        cycles.setdefault(name, {})[" ".join([compiler, *levels[-1:]])] = int(figure)
    selected = dict(re.findall(r"^(\w+) selected implementation (\S+)", text, re.MULTILINE))
    return corpus.Benchmarks(
        counter=selected["cpucycles"], inversion=selected["pow_inv25519"], cycles=cycles
    )


def rewrite(source: str | None) -> None:
    with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
        tree = lib25519_corpus.unpack(Path(scratch), source, f"/{re.escape(_FOLDER)}/")
        files = sorted((tree / _FOLDER).iterdir())
        machines = {path.name: parse(path.read_text(errors="replace")) for path in files}
    text = corpus.Published(credit=_CREDIT, machines=machines).model_dump_json()
    lines = re.sub(r'("[\w-]+":\{"(?:counter|gcc|clang))', r"\n\1", text)
    output.replace(corpus.FILE, f"{lines}\n".encode())


if __name__ == "__main__":
    try:
        rewrite(next(iter(sys.argv[1:]), None))
    except RadixlabError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
