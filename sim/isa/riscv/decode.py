"""RISC-V instructions as a trace describes them.

Capstone gives the real, uncompressed name and operands. Their roles are worked out here, because
its lists of registers know nothing of vtype.
"""

import functools
import re
from typing import Any

from radixlab.models.errors import UsageError
from radixlab.sim.interface.trace import Branch, Idiom, Instruction
from radixlab.sim.isa.riscv import custom, vectors

_KINDS = {
    "r": re.compile(r"zero|ra|[sgtf]p|[ast]\d+"),
    "f": re.compile(r"f[ast]\d+"),
    "v": re.compile(r"v\d+(\.t)?"),
    "m": re.compile(r".*\(\w+\)"),
}
_ROUNDING = frozenset({"rne", "rtz", "rdn", "rup", "rmm", "dyn"})
_SCALAR_ACCESS = re.compile(r"f?([ls])([bhwd])u?|(lr|sc|amo\w+)\.([wd])")
_BYTES = {"b": 1, "h": 2, "w": 4, "d": 8}
_CONDITIONAL = frozenset({"beq", "bne", "blt", "bge", "bltu", "bgeu"})
_LINKS = ("ra", "t0")
_FEATURES = {
    "zba": re.compile(r"sh[123]add|\w+\.uw"),
    "zbb": re.compile(r"(andn|orn|xnor|c[lt]zw?|cpopw?|m(ax|in)u?|[sz]ext|ro[lr]i?w?|orc|rev8)\b"),
    "xvmul": re.compile(r"vm\."),
    "v": re.compile(r"v|csr\w+ \w+, v"),
}


@functools.cache
def _disassembler() -> Any:
    import capstone  # type: ignore[import-untyped]  # Slow to load, and a stored trace needs none.

    mode = capstone.CS_MODE_RISCV64
    for extension in ("C", "FD", "A", "V", "ZBA", "ZBB"):
        mode |= getattr(capstone, f"CS_MODE_RISCV_{extension}")
    disassembler = capstone.Cs(capstone.CS_ARCH_RISCV, mode)
    disassembler.syntax = capstone.CS_OPT_SYNTAX_UNCOMPRESSED_REAL
    return disassembler


def _length(bits: int) -> int:
    return 4 if bits & 3 == 3 else 2


def _disassemble(address: int, bits: int) -> str | None:
    code = bits.to_bytes(8, "little")[: _length(bits)]
    for _, _, mnemonic, operands in _disassembler().disasm_lite(code, address, 1):
        operands = re.sub(r"\be(0x\w+)", lambda width: f"e{int(width[1], 16)}", operands)
        return f"{mnemonic} {operands}".strip()
    return None


def needed_by(text: str) -> str | None:
    """The feature beyond RV64GC that an instruction needs."""
    return next((name for name, pattern in _FEATURES.items() if pattern.match(text)), None)


def identify(bits: int, address: int = 0) -> str:
    """An instruction as a message shows it."""
    return custom.disassemble(bits) or _disassemble(address, bits) or f".insn {bits:#x}"


def describe(address: int, bits: int, state: vectors.State, accessed: bool) -> Instruction:
    """`accessed` is false if it touched no memory, as a failed `sc` or an empty vector does not."""
    text = _disassemble(address, bits)
    if text is None:
        raise UsageError(f"Cannot decode the RISC-V instruction {bits:#x}.")
    mnemonic, _, rest = text.partition(" ")
    mnemonic = re.sub(r"\.(aq|rl|aqrl)$", "", mnemonic)
    words = [word for word in rest.split(", ") if word and word not in _ROUNDING]
    if mnemonic in ("vsetvli", "vsetivli"):
        words = [*words[:2], "vtype"]
    kinds = [next((k for k, p in _KINDS.items() if p.fullmatch(word)), "i") for word in words]
    if mnemonic == "jal" or mnemonic in _CONDITIONAL:
        kinds[-1] = "rel"
    names = [
        word.removesuffix(".t") if kind in ("r", "f", "v") and word != "zero" else ""
        for word, kind in zip(words, kinds, strict=True)
    ]
    registers = [[name] if name else [] for name in names]

    shape = vectors.Shape((), 0, 0)
    if mnemonic.startswith("v") and not mnemonic.startswith("vset"):
        shape = vectors.shape(mnemonic, words[-1] == "v0.t", state)
        for place, (word, kind, count) in enumerate(zip(words, kinds, shape.groups, strict=False)):
            if kind == "v" and word != "v0.t":
                registers[place] = [f"v{int(word[1:]) + n}" for n in range(count)]

    load_bytes, store_bytes = _access(mnemonic, shape)
    stores_only = bool(re.fullmatch(r"f?s[bhwd]", mnemonic))
    stores_only |= mnemonic.startswith("vs") and vectors.is_access(mnemonic)
    has_result = bool(words) and not stores_only and mnemonic not in _CONDITIONAL
    writes = registers[0] if has_result else []
    address_reads: list[str] = []
    base, displacement = "", 0
    if "m" in kinds:
        place = kinds.index("m")
        offset, _, base = words[place].removesuffix(")").partition("(")
        displacement = int(offset or "0", 0)
        registers[place] = [base] if base != "zero" else []
        if mnemonic != "jalr":  # Whatever follows the base, but for a mask, is a stride or index.
            end = len(words) - (words[-1] == "v0.t")
            address_reads = [name for group in registers[place:end] for name in group]
            del registers[place:end]
    sources = registers[has_result and not shape.reads_destination :]
    numbers = [w for w, k in zip(words, kinds, strict=True) if k == "i" and w[0] in "-0123456789"]
    immediate = int(numbers[0], 0) if numbers else 0
    return Instruction(
        address=address,
        length=_length(bits),
        mnemonic=mnemonic,
        form=",".join(kinds),
        operands=tuple(names),
        reads=tuple(dict.fromkeys(name for group in sources for name in group)),
        writes=tuple(writes),
        address_reads=tuple(dict.fromkeys(address_reads)),
        load_bytes=load_bytes * accessed,
        store_bytes=store_bytes * accessed,
        displacement=displacement,
        immediate=immediate,
        branch=_branch(mnemonic, names, base),
        idiom=Idiom.MOVE if _is_move(mnemonic, names, immediate, shape) else Idiom.NONE,
        text=text,
        element_bits=shape.element_bits,
        elements=shape.elements,
    )


def _access(mnemonic: str, shape: vectors.Shape) -> tuple[int, int]:
    if vectors.is_access(mnemonic):
        kind, size = mnemonic[1], shape.elements * shape.element_bits // 8
    elif found := _SCALAR_ACCESS.fullmatch(mnemonic):
        kind, size = (found[1] or found[3])[0], _BYTES[found[2] or found[4]]
    else:
        return 0, 0
    return size * (kind != "s"), size * (kind != "l")


def _branch(mnemonic: str, names: list[str], target: str) -> Branch:
    if mnemonic == "jal":
        return Branch.CALL if names[0] in _LINKS else Branch.JUMP
    if mnemonic == "jalr":
        if names[0] in _LINKS:
            return Branch.INDIRECT_CALL
        return Branch.RETURN if target in _LINKS else Branch.INDIRECT_JUMP
    return Branch.CONDITIONAL if mnemonic in _CONDITIONAL else Branch.NONE


def _is_move(mnemonic: str, names: list[str], immediate: int, shape: vectors.Shape) -> bool:
    if mnemonic == "addi":
        return all(names[:2]) and immediate == 0
    if mnemonic == "fsgnj.d":
        return names[1] == names[2]
    return mnemonic in ("vmv.v.v", "vmv1r.v") and not shape.reads_destination
