"""Which instructions gem5 executes correctly, as of 24.0. It rejects only some of the others."""

import io
from collections import ChainMap, Counter
from collections.abc import Iterable

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from radixlab.models.errors import UsageError
from radixlab.sim.interface.gem5 import INVALID, Code
from radixlab.sim.interface.isa import all_isas, isa_named
from radixlab.sim.program.build import Executable

LIBRARY = "a library may choose any instruction as it runs, so it cannot be checked beforehand"
_WAYS_OUT = {
    INVALID: "Keep data out of .text, or use --engine pipeline.",
    LIBRARY: "Include the library's sources instead, or use --engine pipeline.",
}


class UnsupportedError(UsageError):
    """gem5 cannot run `what`, whichever gem5 it is."""

    def __init__(self, what: str, reason: str) -> None:
        ways_out = ChainMap(_WAYS_OUT, *(isa.gem5.ways_out for isa in all_isas()))
        way_out = ways_out.get(reason, "Use --engine pipeline.")
        super().__init__(f"gem5 cannot run {what}: {reason}. {way_out}")
        self.reason = reason


def check_features(name: str, features: Iterable[str]) -> None:
    """Refuses a backend at once, before any of its code is generated."""
    gaps = ChainMap(*(isa.gem5.feature_gaps for isa in all_isas()))
    for feature in sorted(gaps.keys() & set(features)):
        mnemonic, reason = gaps[feature]
        raise UnsupportedError(f"{mnemonic} in {name}", reason)


def check(name: str, isa: str, executable: Executable) -> None:
    """Raises if the program holds an instruction that gem5 would not execute correctly."""
    start, end = (executable.symbols[symbol][0] for symbol in ("_start", "radixlab_start_end"))
    code, entries = _code(executable.image)
    found = Counter(isa_named(isa).gem5.problems(code, entries, range(start, end)))
    if found:
        (_, reason), _ = found.most_common(1)[0]
        mnemonics = [mnemonic for (mnemonic, why), _ in found.most_common() if why == reason]
        # A multiplication says best what the code is.
        mnemonics.sort(key=lambda mnemonic: "mul" not in mnemonic)
        shown = ", ".join(mnemonics[:3]) + " and others" * (len(mnemonics) > 3)
        raise UnsupportedError(f"{shown} in {name}", reason)


def _code(image: bytes) -> tuple[Code, list[int]]:
    """The executable sections by address, and the symbols that may be called."""
    elf = ELFFile(io.BytesIO(image))
    sections = (each for each in elf.iter_sections() if each["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)
    table = elf.get_section_by_name(".symtab")
    assert isinstance(table, SymbolTableSection)
    entries = [
        symbol["st_value"]
        for symbol in table.iter_symbols()
        if (symbol["st_info"]["type"], symbol["st_info"]["bind"] == "STB_LOCAL")
        in {("STT_FUNC", True), ("STT_FUNC", False), ("STT_NOTYPE", False)}
    ]
    return {section["sh_addr"]: section.data() for section in sections}, entries
