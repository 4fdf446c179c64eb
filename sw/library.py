"""The source files of an operation: generated assembly, and portable C around it."""

from collections.abc import Iterable

from radixlab.models.core import Core
from radixlab.models.errors import UsageError
from radixlab.models.program import Source
from radixlab.sw.backends import BACKENDS
from radixlab.sw.representation import KernelSpec
from radixlab.sw.sources import Sources, assembly
from radixlab.sw.suites import PROTOCOLS
from radixlab.sw.suites.curve25519 import EDWARDS25519
from radixlab.sw.suites.ed448 import EDWARDS448
from radixlab.sw.suites.edwards import fixed_base_bytes
from radixlab.sw.suites.parts import add_inversion, true_word

__all__ = ["assembly", "collect", "require_edwards", "sources", "table_bytes", "true_word"]


def require_edwards(spec: KernelSpec) -> None:
    (EDWARDS448 if spec.prime == EDWARDS448.prime else EDWARDS25519).require(spec)


def sources(operations: Iterable[str], spec: KernelSpec, core: Core) -> tuple[Source, ...]:
    return collect(operations, spec, core).with_header(spec.label)


def collect(operations: Iterable[str], spec: KernelSpec, core: Core, part: str = "") -> Sources:
    if not spec.target.runs_on(core):
        usable = ", ".join(name for name, other in BACKENDS.items() if other.runs_on(core))
        needs = ", ".join([spec.target.isa, *sorted(spec.target.features)])
        raise UsageError(
            f"Core '{core.name}' cannot execute backend {spec.backend}, which needs {needs}. "
            f"Choose another core, or a backend from: {usable}."
        )
    files = Sources(core, part)
    for operation in operations:
        if protocol := PROTOCOLS.get(operation):
            protocol.curve.require(spec)
            protocol.recipe(files, spec)
            files.declarations[protocol.declaration] = protocol.has_secret
        elif operation == "invert":
            add_inversion(files, spec)
        else:
            files.add_kernel(operation, spec)
    return files


def table_bytes(operation: str, spec: KernelSpec) -> tuple[int, int]:
    """The read-only and the writable memory that the operation's multiples of points take."""
    if operation == "lookup":
        return fixed_base_bytes(spec)
    return PROTOCOLS[operation].table_bytes(spec) if operation in PROTOCOLS else (0, 0)
