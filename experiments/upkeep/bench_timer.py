"""Times `simulate` on each trace that arrives on standard input.

It also runs against earlier revisions, and so imports only what they all have.
"""

import pickle
import sys
import time
from contextlib import suppress
from dataclasses import fields
from enum import Enum
from typing import Any

from radixlab.models.core import load_core
from radixlab.sim.pipeline import model


def plain(trace: Any) -> dict[str, Any]:
    """A trace without the classes that it is made of, whose modules vary between revisions."""
    instructions = [
        {name: v.value if isinstance(v, Enum) else v for name, v in vars(each).items()}
        for each in trace.instructions
    ]
    return {**vars(trace), "instructions": instructions}


def _restored(parts: dict[str, Any]) -> Any:
    classes = vars(model)
    defaults = {each.name: each.default for each in fields(classes["Instruction"])}
    enums = {name: type(v) for name, v in defaults.items() if isinstance(v, Enum)}
    instructions = tuple(
        classes["Instruction"](
            **{k: enums[k](v) if k in enums else v for k, v in each.items() if k in defaults}
        )
        for each in parts["instructions"]
    )
    return classes["Trace"](parts["isa"], instructions, parts["sequence"], parts["addresses"])


def main() -> None:
    with suppress(EOFError):
        while True:
            name, parts = pickle.load(sys.stdin.buffer)
            core, trace = load_core(name), _restored(parts)
            started = time.process_time()
            run = model.simulate(trace, core)
            seconds, timed = time.process_time() - started, run.instructions * run.turns
            skipped = getattr(run, "skipped", 0) / timed
            pickle.dump((timed / seconds, run.cycles, skipped), sys.stdout.buffer)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
