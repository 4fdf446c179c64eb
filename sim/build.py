"""Compiling a program and linking it with the harness, once for each distinct set of sources."""

import fcntl
import functools
import hashlib
import io
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from radixlab.models.errors import UnavailableError, UsageError
from radixlab.models.program import Program, Source
from radixlab.models.vmul import assembler
from radixlab.sim import cache, stack_depth, tools

COMPILE_SECONDS = 120
_HARNESS = Path(__file__).parent / "harness"
_HARNESS_SOURCES = ("main.c", "timing.c", "tracer.c", "x86.S")
_BARE = _HARNESS / "riscv"
# Where a program finds the vector multiplier's instructions, beside its own sources.
_MACROS = Path("radixlab.include", "vmul.inc")
SUFFIXES = (".c", ".s", ".S")
# Fixed addresses, and no hardening that a distribution's compiler would add unasked.
_COMMON = ("-O2", "-fno-pie", "-fno-stack-protector")
_RISCV = ("--target=riscv64-unknown-elf", "-mabi=lp64d", "-mcmodel=medany", "-nostdlibinc")
_FLAGS = {
    "x86-64": (*_COMMON, "-march=x86-64", "-fcf-protection=none"),
    "rv64": (*_COMMON, *_RISCV, "-march=rv64gc", "-isystem", str(_BARE)),
}
_PROGRAM_FLAGS = ("-w", "-U_FORTIFY_SOURCE", "-include", str(_HARNESS / "bench.h"))
_LINK_FLAGS = ("-no-pie", "-Wl,--wrap=main,-z,now,-z,noexecstack")
_PARTS_OF_LIBC = frozenset({"c", "m", "dl", "rt", "pthread"})
_NO_LIBC = "Of the C library, RISC-V programs have only memcpy, memmove, memset, memcmp and strlen."


@dataclass(frozen=True)
class Executable:
    """An ELF file, with the address and size of each of its global symbols."""

    image: bytes
    symbols: Mapping[str, tuple[int, int]]

    @property
    def digest(self) -> str:
        """A hash of the code and data at their addresses.

        It leaves out the dynamic linker's tables, which name this installation's folders.
        """
        sections = list(ELFFile(io.BytesIO(self.image)).iter_sections())
        if not any(each["sh_type"] == "SHT_DYNAMIC" for each in sections):
            return hashlib.sha256(self.image).hexdigest()
        loaded = [each for each in sections if each["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        code = [each for each in loaded if each["sh_type"] == "SHT_PROGBITS"]
        zeroed = [each for each in loaded if each["sh_type"] == "SHT_NOBITS"]
        return cache.key(
            *(part for each in code for part in (each["sh_addr"], each.data())),
            *(part for each in zeroed for part in (each["sh_addr"], each["sh_size"])),
        )

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
            path = Path(scratch, "program")
            with path.open("wb") as writing:
                fcntl.flock(writing, fcntl.LOCK_EX)
                writing.write(self.image)
            # A child that another thread forked meanwhile keeps the file open for writing until it
            # execs, and Linux runs no such file. It holds the lock for just as long.
            with path.open("rb") as reading:
                fcntl.flock(reading, fcntl.LOCK_SH)
            path.chmod(0o700)
            yield path


def code_key(program: Program) -> str:
    """A hash of all that decides the machine code: sources, harness, compiler and libraries."""
    return cache.key(
        "executable",
        _harness_key(program.isa),
        program.isa,
        *_contents(program.sources),
        *(part for path in libraries(program) for part in (str(path), file_digest(path))),
        *map(file_digest, program.archives),
    )


def run_key(program: Program) -> str:
    """A hash of all that decides a run and whether its result is right."""
    return cache.key(code_key(program), program.input, program.secret, program.expected)


def build(program: Program) -> Executable:
    """The program in its harness: a Linux process for x86-64, and bare metal for RISC-V."""
    if program.isa == "rv64":
        names = ("monitor.S", "unit.S", "link.ld")
        startup = [Source(name, (_BARE / name).read_text()) for name in names]
        return link_static(program, startup, ["-Wl,-T,radixlab.start/link.ld"])
    image = cache.remember(
        code_key(program), lambda: stack_depth.with_depths_measured(_link(program))
    )
    return Executable(image, _symbols(image))


def link_static(
    program: Program, startup: Sequence[Source], link_flags: Sequence[str] = ()
) -> Executable:
    """A static ELF file of `startup`, then the program, compiled as for `build`.

    There is no C library, only weak versions of the routines that compilers call unasked.
    `link_flags` go to the compiler driver, last.
    """
    key = cache.key("static", code_key(program), *_contents(startup), None, *link_flags)
    image = cache.remember(
        key, lambda: stack_depth.with_depths_measured(_link_static(program, startup, link_flags))
    )
    return Executable(image, _symbols(image))


def compiler(isa: str) -> tools.Tool:
    if isa not in _FLAGS:
        raise UsageError(f"Cannot build for '{isa}'. Choose from: {', '.join(_FLAGS)}.")
    return tools.require("clang") if isa == "rv64" else tools.c_compiler()


def compile_unit(name: str, isa: str, unit: str, folder: Path, flags: Sequence[str] = ()) -> bytes:
    """The object file of the source `unit` in `folder`. Messages call it `name`."""
    arguments = [*flags, "-c", unit, f"-I{_MACROS.parent}"]
    if unit.endswith(".c"):
        return _run_compiler(name, isa, arguments, folder)
    # The assembler's `.include` looks beside a file only if told to.
    arguments.append(f"-Wa,-I{Path(unit).parent}")
    if isa != "rv64":
        return _run_compiler(name, isa, arguments, folder)
    # Given Zba and Zbb, the assembler also uses them to expand `li`. So only a file that does not
    # assemble without them gets them.
    with suppress(UsageError):
        return _run_compiler(name, isa, [*arguments, "-march=rv64gcv"], folder)
    return _run_compiler(name, isa, [*arguments, "-march=rv64gcv_zba_zbb"], folder)


def file_digest(path: Path) -> str:
    status = path.stat()
    return _digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.cache
def _digest(path: Path, *_version: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _contents(sources: Sequence[Source]) -> Iterator[str | bytes]:
    return (part for source in sources for part in (source.name, _encode(source.text)))


def _harness_key(isa: str) -> str:
    code = cache.code_digest(
        _HARNESS, Path(__file__), Path(stack_depth.__file__), Path(assembler.__file__).parent
    )
    return cache.key("harness", code, compiler(isa).version)


def libraries(program: Program) -> list[Path]:
    """The files that `program.libraries` name."""
    if program.isa == "rv64" and program.libraries:
        raise UsageError(
            "--link is for x86-64: RISC-V programs run on bare metal. "
            "Include the library's sources instead."
        )
    found = (_library(name.strip()) for name in program.libraries)
    return [path for path in found if path is not None]


@functools.cache
def _library(name: str) -> Path | None:
    """The file for `--link name`, or None for a part of the C library."""
    if not re.fullmatch(r"\w[\w+.-]*", name):
        raise UsageError(f"'{name}' is not a library's name. For libsodium, write --link sodium.")
    spellings = dict.fromkeys([name, name.lower(), name.lower().removeprefix("lib")])
    if _PARTS_OF_LIBC & spellings.keys():
        return None
    folders = [
        Path(sys.prefix, "lib"),
        *(Path(part) for part in os.environ.get("LIBRARY_PATH", "").split(":") if part),
        *map(Path, ("/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib")),
    ]
    for folder in folders:
        for stem in spellings:
            versioned = sorted(folder.glob(f"lib{stem}.so.*"), reverse=True)
            for path in (folder / f"lib{stem}.so", *versioned, folder / f"lib{stem}.a"):
                if path.is_file():
                    return path.absolute()
    raise UnavailableError(
        f"Cannot find the library '{name}'. Install it, or name its folder in LIBRARY_PATH."
    )


def _run_compiler(name: str, isa: str, arguments: Sequence[str], folder: Path) -> bytes:
    """What the compiler, run in `folder`, writes as its output."""
    path = compiler(isa).path
    linker = ["-fuse-ld=lld"] if path.with_name("ld.lld").exists() else []
    if isa == "rv64" and "-c" not in arguments:
        linker = [f"--ld-path={tools.require('ld.lld').path}"]
    try:
        run = subprocess.run(
            [path, *_FLAGS[isa], *linker, *arguments, "-o", "radixlab.out"],
            cwd=folder,
            env={"PATH": os.environ.get("PATH", os.defpath), "TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=COMPILE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise UsageError(f"{name} takes over {COMPILE_SECONDS} seconds to compile.") from None
    if run.returncode != 0:
        raise UsageError(_explain(name, isa, run.stderr.decode(errors="replace")))
    return (folder / "radixlab.out").read_bytes()


def _explain(name: str, isa: str, diagnostics: str) -> str:
    undefined = re.findall(r"undefined (?:symbol: |reference to `)([\w.$@]+)", diagnostics)
    if "bench" in undefined:
        return f"{name} does not define `void bench(void)`. In assembly, add `.globl bench`."
    if undefined:
        names = ", ".join(list(dict.fromkeys(undefined))[:5])
        way_out = _NO_LIBC if isa == "rv64" else "Name the library with --link."
        return f"{name} uses {names}, which nothing defines. {way_out}"
    lines = diagnostics.strip().splitlines()
    errors = [line for line in lines if re.search(r"\berror:", line, re.IGNORECASE)]
    errors = [line for line in errors if not re.match(r"(clang|collect2)\S*: ", line)] or lines
    shown = "\n".join(line.removeprefix("./")[:300] for line in errors[:3])
    if re.search(r"needs target feature|target specific option mismatch|requires the", shown):
        baseline, more = ("RV64GC", "arch=+zba,+zbb,+v") if isa == "rv64" else (isa, "...")
        shown += (
            f'\nC is built for baseline {baseline}: add __attribute__((target("{more}"))) '
            "to use more."
        )
    if isa == "rv64" and re.search(r"\.h' file not found", shown):
        shown += f"\n{_NO_LIBC}"
    return f"{name} does not compile{' for RISC-V' * (isa == 'rv64')}:\n{shown}"


def _compile_harness() -> bytes:
    sources = [str(_HARNESS / name) for name in _HARNESS_SOURCES]
    # The tracer's code runs between the program's instructions and saves no vector register.
    flags = ["-mgeneral-regs-only", "-fno-builtin", "-U_FORTIFY_SOURCE", "-r", "-nostdlib"]
    with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
        return _run_compiler("The harness", "x86-64", [*flags, "-no-pie", *sources], Path(scratch))


def _link(program: Program) -> bytes:
    with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
        folder = Path(scratch)
        harness = cache.remember(_harness_key(program.isa), _compile_harness)
        (folder / "radixlab.o").write_bytes(harness)
        units = _write(program.sources, folder)
        arguments = list(_PROGRAM_FLAGS)
        # The assembler's `.include` looks beside a file only if told to.
        arguments += [f"-Wa,-I{Path(unit).parent}" for unit in units if not unit.endswith(".c")]
        arguments += [*_LINK_FLAGS, "radixlab.o", *units, *map(str, program.archives)]
        for library in libraries(program):
            arguments += [str(library), "-Xlinker", f"-rpath={library.parent}"]
        parts_of_libc = ["-Wl,--as-needed", "-lm", "-ldl", "-lrt", "-lpthread"]
        return _run_compiler(program.name, program.isa, [*arguments, *parts_of_libc], folder)


def _link_static(program: Program, startup: Sequence[Source], link_flags: Sequence[str]) -> bytes:
    name, isa = program.name, program.isa
    with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
        folder = Path(scratch)
        _write([Source(str(_MACROS), assembler.macros())], folder)

        def shared(unit: str, *contents: str | bytes) -> bytes:
            return cache.remember(
                cache.key("object", _harness_key(isa), isa, unit, *contents),
                lambda: compile_unit("The harness", isa, unit, folder, ["-w", "-fno-builtin"]),
            )

        apart = [Source(f"radixlab.start/{source.name}", source.text) for source in startup]
        objects = [shared(unit, *_contents(apart)) for unit in _write(apart, folder)]
        for unit in _write(program.sources, folder):
            objects.append(compile_unit(name, isa, unit, folder, _PROGRAM_FLAGS))
        objects.append(shared(str(_BARE / "runtime.c")))
        files = [f"radixlab.{number}.o" for number in range(len(objects))]
        for file, content in zip(files, objects, strict=True):
            (folder / file).write_bytes(content)
        files += map(str, program.archives)
        files += [str(_static_version(library)) for library in libraries(program)]
        return _run_compiler(name, isa, ["-w", "-static", "-nostdlib", *files, *link_flags], folder)


def _static_version(library: Path) -> Path:
    archive = library.with_name(re.sub(r"\.so(\..*)?$", ".a", library.name))
    if not archive.is_file():
        raise UnavailableError(f"This engine links statically, and there is no {archive}.")
    return archive


def _write(sources: Sequence[Source], folder: Path) -> list[str]:
    """Puts the sources in `folder`, and names those to compile."""
    for source in sources:
        path = folder / source.name
        assert path.resolve().is_relative_to(folder.resolve()), source.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_encode(source.text))
    return _units(sources)


def includes(source: Source) -> list[str]:
    """The names that `source` includes in quotes, as written."""
    return re.findall(r'^[ \t]*(?:#[ \t]*|\.)include[ \t]*"([^"\n]+)"', source.text, re.MULTILINE)


def _units(sources: Sequence[Source]) -> list[str]:
    """The sources to compile: those of a known language that no other source includes."""
    included = {
        os.path.normpath(Path(source.name).parent / name)
        for source in sources
        for name in includes(source)
        if name != Path(source.name).name
    }
    names = (source.name for source in sources)
    return [f"./{name}" for name in names if name.endswith(SUFFIXES) and name not in included]


@functools.lru_cache(maxsize=8)
def _symbols(image: bytes) -> dict[str, tuple[int, int]]:
    table = ELFFile(io.BytesIO(image)).get_section_by_name(".symtab")
    assert isinstance(table, SymbolTableSection)
    # Parsing only the global symbols spares a generated kernel's many labels.
    symbols = (table.get_symbol(i) for i in range(table["sh_info"], table.num_symbols()))
    return {s.name: (s["st_value"], s["st_size"]) for s in symbols}
