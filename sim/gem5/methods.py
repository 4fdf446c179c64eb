"""Which of its two methods a gem5 engine takes for an instruction set."""

from typing import Literal

from radixlab.sim.interface.isa import isa_named

ENGINES = ("gem5", "gem5-direct")
REPLAYING, DIRECT = ENGINES


def method(engine: str, isa: str) -> Literal["replay", "direct"]:
    return "replay" if engine == REPLAYING and isa_named(isa).gem5.replayed else "direct"
