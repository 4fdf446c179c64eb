"""The script that gem5 runs, in its own Python: it may import nothing of radixlab's.

It works in the current folder. With no `job.json` there, it only identifies gem5. Otherwise it
builds the machine that mapping.py described, runs `program`, and writes `result.json`. The program
stops the simulation before and after each run of calls, as start.c explains.
"""

import importlib
import json
import struct
from pathlib import Path
from typing import Any

_MARK = "m5_exit instruction encountered"
_TICKS_PER_CYCLE = 1000
# A call of so many instructions dwarfs the filling and draining of the pipeline.
_LONG_CALL = 50_000
_SHORTEST_RUN = 8_000


class StoppedError(Exception):
    """The simulation ended somewhere other than at a mark."""


def _o3_pool(gem5: Any, units: list[dict[str, Any]]) -> Any:
    def unit(operations: list[dict[str, Any]]) -> Any:
        return gem5.FUDesc(count=1, opList=[gem5.OpDesc(**each) for each in operations])

    return gem5.FUPool(FUList=[unit(each["operations"]) for each in units])


def _minor_pool(gem5: Any, units: list[dict[str, Any]]) -> Any:
    def classes(names: list[str]) -> Any:
        return gem5.minorMakeOpClassSet(names)

    def timing(operation: dict[str, Any]) -> Any:
        figures = {key: value for key, value in operation.items() if key != "opClass"}
        return gem5.MinorFUTiming(opClasses=classes([operation["opClass"]]), **figures)

    pool = [
        gem5.MinorFU(
            opClasses=classes([each["opClass"] for each in unit["operations"]]),
            timings=[timing(each) for each in unit["operations"]],
            opLat=unit["opLat"],
            issueLat=unit["issueLat"],
        )
        for unit in units
    ]
    # Minor would wait for ever on a class with no unit. The engine refuses a run that used this.
    served = {each["opClass"] for unit in units for each in unit["operations"]}
    others = [name for name in gem5.OpClass.vals if name not in served]
    return gem5.MinorFUPool(funcUnits=[*pool, gem5.MinorFU(opClasses=classes(others))])


def _cpu(gem5: Any, machine: dict[str, Any]) -> Any:
    cpu = getattr(gem5, f"{machine['prefix']}{machine['model']}CPU")(**machine["cpu"])
    if machine["model"] == "O3":
        cpu.fuPool = _o3_pool(gem5, machine["units"])
    else:
        cpu.executeFuncUnits = _minor_pool(gem5, machine["units"])
    cpu.branchPred = gem5.TournamentBP(ras=gem5.ReturnAddrStack(numEntries=machine["return_stack"]))
    if machine["isa"]:
        cpu.isa = [getattr(gem5, f"{machine['prefix']}ISA")(**machine["isa"])]
    return cpu


def _system(gem5: Any, machine: dict[str, Any]) -> Any:
    system = gem5.System(
        clk_domain=gem5.SrcClockDomain(clock="1GHz", voltage_domain=gem5.VoltageDomain()),
        mem_mode="timing",
        mem_ranges=[gem5.AddrRange("512MiB")],
        cache_line_size=machine["line_bytes"],
    )
    # Every miss hits in L2: memory answers at once, and each cache adds its own penalty.
    system.bus = gem5.SystemXBar(
        width=machine["line_bytes"], frontend_latency=0, forward_latency=0, response_latency=0
    )
    system.memory = gem5.SimpleMemory(
        range=system.mem_ranges[0], latency="0ns", bandwidth="1024GiB/s"
    )
    system.memory.port = system.bus.mem_side_ports
    system.system_port = system.bus.cpu_side_ports

    system.cpu = cpu = _cpu(gem5, machine)
    hit = {"tag_latency": 1, "data_latency": 1, "mshrs": 16, "tgts_per_mshr": 16}
    cpu.addPrivateSplitL1Caches(*(gem5.Cache(**hit, **machine[name]) for name in ("l1i", "l1d")))
    cpu.createInterruptController()
    cpu.connectBus(system.bus)

    system.workload = gem5.SEWorkload.init_compatible("program", remote_gdb_port=0)
    cpu.workload = gem5.Process(cmd=["program"], cwd="/", input="input", output="output")
    cpu.createThreads()
    return system


def _run(m5: Any, gem5: Any, job: dict[str, Any]) -> list[dict[str, int]]:
    """Each timed run's calls and cycles. Its statistics are a block of stats.txt."""
    root = gem5.Root(full_system=False, system=_system(gem5, job["machine"]))
    cpu = root.system.cpu
    m5.instantiate()
    cpu.scheduleInstStop(0, job["limit"], f"it reached the limit of {job['limit']:,} instructions")

    def advance() -> None:
        if (cause := m5.simulate().getCause()) != _MARK:
            raise StoppedError(cause)

    def run(calls: int) -> dict[str, int]:
        with Path("input").open("ab") as orders:
            orders.write(struct.pack("<Q", calls))
        advance()
        m5.stats.reset()
        ticks, instructions = m5.curTick(), cpu.totalInsts()
        advance()
        cycles = round((m5.curTick() - ticks) / _TICKS_PER_CYCLE)
        return {"calls": calls, "cycles": cycles, "instructions": cpu.totalInsts() - instructions}

    def timed(calls: int) -> dict[str, int]:
        figures = run(calls)
        m5.stats.dump()
        return figures

    first = run(1)["instructions"]
    if not job["timed"]:
        timed(0)
        return []
    if first >= _LONG_CALL:
        return [timed(0), timed(1)]
    calls = -(-_SHORTEST_RUN // first)
    run(2 * calls)
    return [timed(calls), timed(3 * calls)]


def main() -> None:
    m5, gem5 = importlib.import_module("m5"), importlib.import_module("m5.objects")
    m5.disableAllListeners()
    result: dict[str, Any] = {
        "version": importlib.import_module("_m5.core").gem5Version,
        "prefixes": [name.removesuffix("O3CPU") for name in dir(gem5) if name.endswith("O3CPU")],
    }
    if Path("job.json").exists():
        job = json.loads(Path("job.json").read_text())
        if job["machine"]["prefix"] in result["prefixes"]:
            try:
                result["runs"] = _run(m5, gem5, job)
            except StoppedError as error:
                result["stopped"] = str(error)
    Path("result.json").write_text(json.dumps(result))


if __name__ == "__m5_main__":
    main()
