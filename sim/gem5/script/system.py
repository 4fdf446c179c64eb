"""What surrounds either CPU."""

from pathlib import Path
from typing import Any

import m5
from m5 import objects

HERE = Path(__file__).absolute().parent


def unserved_classes(machine: dict[str, Any]) -> list[str]:
    """Without a unit, one of these would panic or wait for ever, so they get a spare one."""
    served = {each["opClass"] for unit in machine["units"] for each in unit["operations"]}
    return [name for name in objects.OpClass.vals if name not in served]


def branch_predictor(machine: dict[str, Any]) -> Any:
    # The shift is 2 by default up to 25.0, and 0 from 25.1. The target buffer inherits it.
    shared = {"instShiftAmt": 2, "ras": objects.ReturnAddrStack(numEntries=machine["return_stack"])}
    if "btb_entries" in machine:
        shared["btb"] = objects.SimpleBTB(numEntries=machine["btb_entries"])
    kind, own = objects.TournamentBP, {}
    if "predictor" in machine:
        kind = objects.TAGE
        own["tage"] = objects.TAGEBase(maxHist=machine["predictor"]["history"])
    if hasattr(objects, "ConditionalPredictor"):  # From 25.1, it is a part of the predictor.
        return objects.BranchPredictor(conditionalBranchPred=kind(**own), **shared)
    return kind(**own, **shared)


def instantiate(cpu: Any, machine: dict[str, Any], **streams: str) -> None:
    """Gives `cpu` its predictor, caches and memory, and loads `program`."""
    system = objects.System(
        clk_domain=objects.SrcClockDomain(clock="1GHz", voltage_domain=objects.VoltageDomain()),
        mem_mode="timing",
        mem_ranges=[objects.AddrRange("512MiB")],
        cache_line_size=machine["line_bytes"],
    )
    # Every miss hits in L2: memory answers at once, and each cache adds its own penalty.
    system.bus = objects.SystemXBar(
        width=machine["line_bytes"], frontend_latency=0, forward_latency=0, response_latency=0
    )
    system.memory = objects.SimpleMemory(
        range=system.mem_ranges[0], latency="0ns", bandwidth="1024GiB/s"
    )
    system.memory.port = system.bus.mem_side_ports
    system.system_port = system.bus.cpu_side_ports

    system.cpu = cpu
    cpu.branchPred = branch_predictor(machine)
    if machine["isa"]:
        cpu.isa = [getattr(objects, f"{machine['prefix']}ISA")(**machine["isa"])]
    hit = {"tag_latency": 1, "data_latency": 1, "mshrs": 16, "tgts_per_mshr": 16}
    cpu.addPrivateSplitL1Caches(*(objects.Cache(**hit, **machine[name]) for name in ("l1i", "l1d")))
    cpu.createInterruptController()
    cpu.connectBus(system.bus)

    program = str(HERE / "program")
    system.workload = objects.SEWorkload.init_compatible(program, remote_gdb_port=0)
    cpu.workload = objects.Process(executable=program, cmd=["program"], cwd="/", **streams)
    cpu.createThreads()
    objects.Root(full_system=False, system=system)
    m5.disableAllListeners()
    m5.instantiate()
