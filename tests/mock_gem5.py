"""Stands in for gem5: it runs a configuration script on objects that only record themselves.

    python mock_gem5.py QUIRKS [gem5's options] SCRIPT

Every instruction takes two cycles. QUIRKS is a list with commas:

    queues    units belong to an IQUnit, and the predictor has parts, as in 25.1
    stray     the CPU has no parameter `fuPool`, so that a pool is accepted and ignored
    fast      there are no debug flags
    KEY=N     every parameter KEY has the value N, whatever the script says
"""

import runpy
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

QUIRKS = dict(each.partition("=")[::2] for each in sys.argv[1].split(","))
OUT = Path("m5out")
CLASSES = ["IntAlu", "IntMult", "IntDiv", "MemRead", "MemWrite", "Matrix"]
KINDS = """System SrcClockDomain VoltageDomain SystemXBar SimpleMemory Cache Process Root RiscvISA
FUPool FUDesc OpDesc MinorFU MinorFUPool MinorFUTiming MinorOpClass MinorOpClassSet
TournamentBP TAGE TAGEBase SimpleBTB ReturnAddrStack"""
KINDS_OF_QUEUES = "IQUnit BranchPredictor ConditionalPredictor"
state = SimpleNamespace(root=None, instructions=0, stops=[], trace=None, tracing=False)


class Object:
    mem_side_ports = cpu_side_ports = "a.port"

    def __init__(self, **parameters):
        vars(self).update(parameters)
        if type(self).__name__ == "Root":
            state.root = self

    def dump(self, path):
        lines, below = [f"[{path}]", f"type={getattr(self, 'kind', type(self).__name__)}"], []
        for key, value in vars(self).items():
            words = []
            for number, each in enumerate(value if isinstance(value, list) else [value]):
                if isinstance(each, Object):
                    name = f"{path}.{key}{number if isinstance(value, list) else ''}"
                    below += each.dump(name)
                    each = name
                words.append(spelled(each))
            if not (key == "fuPool" and isinstance(self, Cpu) and {"queues", "stray"} & {*QUIRKS}):
                lines.append(f"{key}={QUIRKS.get(key) or ' '.join(words)}")
        return lines + below


class Cpu(Object):
    def addPrivateSplitL1Caches(self, icache, dcache):
        self.icache, self.icache_port = icache, "system.cpu.icache.cpu_side"
        self.dcache, self.dcache_port = dcache, "system.cpu.dcache.cpu_side"

    def scheduleInstStop(self, thread, count, cause):
        state.stops = sorted([*state.stops, (state.instructions + count, cause)])

    def totalInsts(self):
        return state.instructions

    createInterruptController = connectBus = createThreads = lambda *_: None


def spelled(value):
    if str(value).endswith("KiB"):
        return str(1024 * int(value[:-3]))
    return str(value).lower() if isinstance(value, bool) else str(value)


def instantiate():
    (OUT / "config.ini").write_text("\n".join(state.root.system.dump("system")))


def simulate():
    """A program with an input stops itself every thousand instructions."""
    until, cause = state.stops[0]
    if hasattr(state.root.system.cpu.workload, "input") and state.instructions + 1000 < until:
        until, cause = state.instructions + 1000, "m5_exit instruction encountered"
    else:
        del state.stops[0]
    if state.tracing:
        with state.trace.open("a") as file:
            file.writelines(map(traced, range(state.instructions, until)))
    state.instructions = until
    return SimpleNamespace(getCause=lambda: cause)


def traced(number):
    stages = ("decode", "rename", "dispatch", "issue", "complete", "retire")
    lines = [f"fetch:{2000 * number}:{4 * (number % 4):#010x}:0:{number}:add a{number % 4}, a0"]
    lines += [f"{name}:{1000 * (2 * number + delay)}" for delay, name in enumerate(stages, 1)]
    return "".join(f"O3PipeView:{line}\n" for line in lines)


def dump_statistics():
    with (OUT / "stats.txt").open("a") as file:
        file.write("Begin Simulation Statistics\n")
        file.write(f"system.cpu.commitStats0.numInsts {state.instructions}\n")


def module(name, **contents):
    sys.modules[name] = made = ModuleType(name)
    vars(made).update(contents)
    return made


def install():
    names = KINDS.split() + KINDS_OF_QUEUES.split() * ("queues" in QUIRKS)
    kinds = {name: type(name, (Object,), {}) for name in names}
    for prefix in ("X86", "Riscv"):
        for model in ("O3", "Minor"):
            kinds[f"{prefix}{model}CPU"] = type("CPU", (Cpu,), {"kind": f"Base{model}CPU"})
    objects = module(
        "m5.objects",
        **kinds,
        AddrRange=str,
        OpClass=SimpleNamespace(vals=CLASSES),
        SEWorkload=SimpleNamespace(init_compatible=lambda _, **given: Object(**given)),
        minorMakeOpClassSet=lambda names: Object(opClasses=[Object(opClass=n) for n in names]),
    )
    flag = SimpleNamespace(
        enable=lambda: setattr(state, "tracing", True),
        disable=lambda: setattr(state, "tracing", False),
    )
    module("_m5", core=module("_m5.core", gem5Version="99.0", TRACING_ON="fast" not in QUIRKS))
    module(
        "m5",
        objects=objects,
        debug=module("m5.debug", flags={"O3PipeView": flag}),
        trace=module("m5.trace", output=lambda name: setattr(state, "trace", OUT / name)),
        options=SimpleNamespace(outdir=str(OUT)),
        stats=SimpleNamespace(reset=lambda: None, dump=dump_statistics),
        curTick=lambda: 2000 * state.instructions,
        disableAllListeners=lambda: None,
        instantiate=instantiate,
        simulate=simulate,
    )


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    install()
    sys.modules["radixlab"] = None  # A script must do without it.
    runpy.run_path(sys.argv[-1], run_name="__m5_main__")
