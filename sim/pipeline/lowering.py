"""Turning a trace and an out-of-order core into the tables that the C++ model reads."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from radixlab.models.core import OutOfOrderCore
from radixlab.sim.interface.isa import isa_named
from radixlab.sim.interface.trace import (
    X87_STACK,
    Instruction,
    Trace,
    collector_paused,
)
from radixlab.sim.pipeline import _model
from radixlab.sim.pipeline.tables import (
    Fields,
    Table,
    Tables,
    cache_config,
    port_mask,
    settings,
    table,
)
from radixlab.sim.uops.caching import window_lines
from radixlab.sim.uops.fusion import may_fuse, split_trace
from radixlab.sim.uops.split import (
    LOADED,
    STACK_POINTER,
    Split,
    Uop,
    UopKind,
    is_flags,
    is_vector,
    is_vector_register,
    local_registers,
    reads_stack_pointer,
    register_lists,
)


@collector_paused()
def lower(trace: Trace, core: OutOfOrderCore) -> Tables:
    narrowed = [_with_few_registers(each) if each.elements else each for each in trace.instructions]
    whole = split_trace(narrowed, trace.sequence, core)
    instructions, splits = whole.instructions, whole.splits
    lines = window_lines(core, instructions, splits)
    packer = _Packer(core)
    stack_sync = packer.add_uops([whole.stack_sync], vector=False)
    packed = packer.pack(instructions, splits)
    packed["window_lines"] = lines
    config = _configure(core, stack_sync, packer.register_count)
    return Tables(config, packed, table(_model.Uop, packer.uops), whole.sequence)


def _with_few_registers(instruction: Instruction) -> Instruction:
    """Where a uop has no room for whole register groups, the first of each stands for it."""
    if len(local_registers(*register_lists(instruction))[0]) < _model.MAX_OPERANDS:
        return instruction
    reads, writes, address_reads = (
        tuple(name for name in names if name in instruction.operands or name[0] != "v")
        for names in register_lists(instruction)[1:]
    )
    return replace(instruction, reads=reads, writes=writes, address_reads=address_reads)


def _write_back(uop: Uop) -> int:
    """When a computation's first result is ready, unless it is as slow as a division."""
    first = min(uop.results.values(), default=1)
    return first if uop.kind == UopKind.COMPUTE and first < _model.HORIZON // 2 else 0


class _Packer:
    """Numbers registers, ports and address shapes."""

    def __init__(self, core: OutOfOrderCore) -> None:
        self._core = core
        self._bits = {port: 1 << number for number, port in enumerate(core.ports)}
        self._shapes: dict[tuple[str, ...], int] = {
            (STACK_POINTER,): _model.STACK_SHAPE,
            (): _model.NO_REGISTERS,
        }
        self._limited = [{*core.expand(tuple(each.split()))} for each in core.rename.limits]
        self._numbers = {name: k for k, name in enumerate(X87_STACK, _model.MAX_OPERANDS)}
        self.uops: list[Fields] = []

    @property
    def register_count(self) -> int:
        return _model.MAX_OPERANDS + len(self._numbers)

    def _number(self, name: str) -> int:
        return self._numbers.setdefault(name, _model.MAX_OPERANDS + len(self._numbers))

    def pack(self, instructions: list[Instruction], splits: list[Split]) -> Table:
        """Instructions that are split alike differ only in their addresses and registers."""
        kinds: dict[Split, int] = {}
        common: list[Fields] = []
        registers, shapes = [], []
        for instruction, split in zip(instructions, splits, strict=True):
            if split not in kinds:
                kinds[split] = len(common)
                common.append(self._common(instruction, split))
            local, _ = local_registers(*register_lists(instruction))
            registers += [*map(self._number, local), *[0] * (_model.MAX_OPERANDS - len(local))]
            shapes.append(self._shape(instruction) if common[kinds[split]]["address_shape"] else 0)
        packed = table(_model.Instruction, common).take([kinds[split] for split in splits])
        packed["address"] = [each.address for each in instructions]
        packed["length"] = [each.length for each in instructions]
        packed["registers"] = np.reshape(registers, (len(packed), _model.MAX_OPERANDS))
        packed["address_shape"] = shapes
        return packed

    def _shape(self, instruction: Instruction) -> int:
        registers = instruction.address_reads
        if self._core.memory.renames_only_stack and registers != (STACK_POINTER,):
            registers = ()
        return self._shapes.setdefault(registers, len(self._shapes))

    def _common(self, instruction: Instruction, split: Split) -> Fields:
        vector = is_vector(instruction)
        microcoded = split.decoded_slots > self._core.front_end.microcode_above
        return {
            "first_uop": self.add_uops([*split.uops, *split.fallback], vector, microcoded),
            "uop_count": len(split.uops),
            "decoded_slots": split.decoded_slots,
            "branch": _model.BRANCH_KINDS[instruction.branch],
            "load_bytes": instruction.load_bytes,
            "store_bytes": instruction.store_bytes,
            "address_shape": not vector and self._can_rename_memory(instruction, split),
            "moves_stack": bool(instruction.stack_change) and self._core.rename.stack_engine,
            "reads_stack_pointer": reads_stack_pointer(instruction),
            "writes_stack_pointer": STACK_POINTER in instruction.writes,
            "shuns_last_decoder": not self._core.front_end.last_decoder_fuses
            and may_fuse(self._core, instruction),
            "x87_pops": instruction.x87_pops,
        }

    def add_uops(self, uops: list[Uop], vector: bool, microcoded: bool = False) -> int:
        first = len(self.uops)
        for place, uop in enumerate(uops):
            written = [name for name in uop.results if name[0] != "(" and not is_flags(name)]
            vectors = sum(map(is_vector_register, written))
            allocates = bool(uop.ports)
            self.uops.append(
                {
                    "kind": _model.UopKind[uop.kind.name],
                    "ports": sum(self._bits[port] for port in uop.ports),
                    "unit": sum(self._bits[port] for port in uop.unit),
                    "quota": self._quota(uops[place:]) if self._limited and not microcoded else 0,
                    "choices": len(uop.ports),
                    "starts_slot": uop.starts_slot,
                    "vector": vector,
                    "latency": uop.latency,
                    "occupancy": uop.occupancy,
                    "write_back": _write_back(uop),
                    "unit_write": min(uop.unit_write, _model.HORIZON - 1),
                    "integer_registers": allocates * (len(written) - vectors) + uop.temporaries,
                    "vector_registers": allocates * vectors,
                    "flag_registers": allocates * any(map(is_flags, uop.results)),
                    "source_count": len(uop.sources),
                    "result_count": len(uop.results),
                    "sources": self._operands(uop.sources),
                    "results": self._operands(uop.results),
                }
            )
        return first

    def _operands(self, cycles: dict[str, int]) -> list[tuple[int, int]]:
        return [
            (int(name[1:]) if name[0] in "xv" else self._number(name), each)
            for name, each in cycles.items()
        ]

    def _can_rename_memory(self, instruction: Instruction, split: Split) -> bool:
        memory = self._core.memory
        if LOADED in split.uops[0].results and not (
            instruction.store_bytes or memory.renames_operands
        ):
            return False
        whole_word = max(instruction.load_bytes, instruction.store_bytes) >= 4
        return bool(memory.renamed_stores and whole_word)

    def _quota(self, uops: list[Uop]) -> int:
        """What the slot that starts with the first uop takes of each of the renamer's limits."""
        slot = [uops[0], *takewhile(lambda uop: not uop.starts_slot, uops[1:])]
        return uops[0].starts_slot * sum(
            1 << 8 * place
            for place, ports in enumerate(self._limited)
            if any(uop.ports and ports.issuperset(uop.ports) for uop in slot)
        )


def _configure(core: OutOfOrderCore, stack_sync_uop: int, register_count: int) -> Table:
    front, memory, cache = core.front_end, core.memory, core.uop_cache
    queues = _queues(core)
    architectural = isa_named(core.isa).registers
    return settings(
        _model.Config,
        *(front, core.rename, core.retire, memory, core.branches),
        stack_sync_uop=stack_sync_uop,
        register_count=register_count,
        predecode_queue=max(front.predecode_queue, front.predecode_width),
        decoders=front.decoders or front.decode_width,
        uop_cache_width=cache.width if cache else 1,
        one_window_a_cycle=bool(cache and cache.one_window_a_cycle),
        uop_cache=(cache.sets, cache.ways, cache.window_bytes, cache.switch_penalty)
        if cache
        else (1, 1, 64, 0),
        l1i=cache_config(core.l1i),
        l1d=cache_config(core.l1d),
        rename_width=core.rename.width,
        vector_rename_width=core.rename.vector_width or core.rename.width,
        quota=sum(127 - most << 8 * k for k, most in enumerate(core.rename.limits.values())),
        retire_width=core.retire.width,
        integer_registers=core.retire.integer_registers - architectural,
        vector_registers=core.retire.vector_registers - architectural,
        vector_to_integer_latency=memory.vector_to_integer_latency or memory.vector_forward_latency,
        commit_bytes=memory.commit_bytes or 0,
        waiting_loads=memory.waiting_loads or memory.load_buffer + 1,
        scheduler_count=len(queues),
        schedulers=queues,
    )


def _queues(core: OutOfOrderCore) -> list[Table]:
    return [
        settings(
            _model.SchedulerConfig,
            each,
            ports=port_mask(core, ports),
            size=each.size // len(each.split()),
            waiting_room=each.waiting_room // len(each.split()),
            binding=_model.BINDINGS[each.binding],
            result_conflict=_model.RESULT_CONFLICTS[each.result_conflict],
        )
        for each in core.schedulers.values()
        for ports in each.split()
    ]
