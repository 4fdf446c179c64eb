"""Building crates/driver.rs against a crate, as an archive that needs no operating system."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from radixlab.experiments.peers.base import CURVE448, CURVE25519, function_of
from radixlab.experiments.peers.sources import run
from radixlab.models.errors import UnavailableError
from radixlab.sim.interface.isa import isa_named
from radixlab.sim.program import cache, tools

CRATES = Path(__file__).parent / "crates"
TRIPLES = {"x86-64": "x86_64-unknown-linux-gnu", "rv64": "riscv64gc-unknown-linux-gnu"}


def package(manifest: str, adapter: str) -> dict[str, str]:
    """The files of a Cargo package, by name."""
    parts = {
        "Cargo.toml": ("package.toml", manifest),
        "driver.rs": ("driver.rs",),
        "library.rs": (adapter,),
    }
    return {name: "".join((CRATES / each).read_text() for each in parts[name]) for name in parts}


def prepare(rust: str, isa: str, folder: Path) -> None:
    """Makes sure of that release of Rust, with its standard library for `isa`."""
    if not re.fullmatch(r"\d+\.\d+\.\d+", rust):
        raise UnavailableError(f"RADIXLAB_RUST is '{rust}'. Give a release, such as 1.95.0.")
    if tools.find("cargo") is None:
        raise UnavailableError("There is no cargo here. Install rustup, which brings it.")
    # An installed toolchain needs no network, so rustup is asked only for one that is not.
    if _is_ready(rust, isa, folder):
        return
    wanted = f"Rust {rust} for {TRIPLES[isa]}"
    way_out = "To use another release, set RADIXLAB_RUST to its version."
    install = ["toolchain", "install", rust, "--profile=minimal", "--no-self-update"]
    library = "--component=rust-src" if _builds_std(rust, isa) else f"--target={TRIPLES[isa]}"
    try:
        run(["rustup", *install, library], folder, _environment(rust))
    except UnavailableError as error:
        raise UnavailableError(f"Cannot get {wanted}. {way_out} {error}") from None
    if not _is_ready(rust, isa, folder):
        raise UnavailableError(f"The rustc on PATH is not rustup's {wanted}. {way_out}")


def build(
    folder: Path, rust: str, isa: str, flags: Sequence[str], features: Sequence[str], archive: Path
) -> None:
    """Builds the package in `folder`, with `flags` for rustc and `features` for Cargo."""
    # Messages of panics hold paths, whose lengths would move the data after them.
    home = os.environ.get("CARGO_HOME", Path.home() / ".cargo")
    flags = [*flags, f"--remap-path-prefix={home}=cargo"]
    if not isa_named(isa).toolchain.hosted:
        flags.append("-Crelocation-model=static")  # Bare metal has no global offset table.
    # Cargo 1.72 keeps a build script's output when the flags change, and dalek's picks the backend.
    target = folder / f"target-{cache.key(rust, *flags)[:12]}"
    command = ["cargo", "build", "--release", "--quiet", "--message-format=short"]
    command += [f"--target-dir={target}", f"--target={TRIPLES[isa]}"]
    command += [f"--features={feature}" for feature in features]
    environment = _environment(rust) | {"CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags)}
    if _builds_std(rust, isa):
        command.append("-Zbuild-std=std,panic_abort")
        environment["RUSTC_BOOTSTRAP"] = "1"
    run(command, folder, environment)
    _detach(target / TRIPLES[isa] / "release" / "libdriver.a", folder, archive)


def _detach(built: Path, folder: Path, archive: Path) -> None:
    """Keeps what the driver reaches, without the precompiled code of `std` and `core`.

    That code needs an operating system, and only a panic calls it. So a panic is a crash.
    """
    whole = shutil.copy(built, folder / "whole.a")
    members = run(["llvm-ar", "t", whole], folder).split()
    precompiled = [name for name in members if name.startswith(("std-", "core-"))]
    run(["llvm-ar", "d", whole, *precompiled], folder)
    roots = [f"--undefined={function_of(operation)}" for operation in CURVE25519 + CURVE448]
    run(["ld.lld", "-r", "--gc-sections", *roots, whole, "-o", "peer.o"], folder)
    weak = [f"--weaken-symbol={pattern}" for pattern in ("_*", "rust_*")]
    unneeded = ("--strip-debug", "--remove-section=.llvm*")
    run(["llvm-objcopy", "--wildcard", *weak, *unneeded, "peer.o"], folder)
    run(["llvm-ar", "rcD", archive, "peer.o"], folder)


def _builds_std(rust: str, isa: str) -> bool:
    """Not every mirror has this standard library precompiled, so it is built from source."""
    return isa == "rv64" and rust.startswith("1.72.")


def _is_ready(rust: str, isa: str, folder: Path) -> bool:
    wanted, inside = "target-libdir", ""
    if _builds_std(rust, isa):
        wanted, inside = "sysroot", "lib/rustlib/src/rust/library"
    asking = ["rustc", f"--print={wanted}", f"--target={TRIPLES[isa]}"]
    try:
        version = run(["rustc", "--version"], folder, _environment(rust))
        standard_library = Path(run(asking, folder, _environment(rust)).strip(), inside)
    except UnavailableError:
        return False
    return version.startswith(f"rustc {rust} ") and standard_library.is_dir()


def _environment(rust: str) -> dict[str, str]:
    return {"RUSTUP_TOOLCHAIN": rust, "RUSTUP_AUTO_INSTALL": "0", "RUST_BACKTRACE": "0"}
