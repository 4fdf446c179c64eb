"""Timing a trace with the pipeline model as the core and the RTL as its unit."""

import ctypes
import dataclasses
from pathlib import Path

from radixlab.models.core import Core
from radixlab.models.errors import RadixlabError
from radixlab.sim.interface.trace import Trace
from radixlab.sim.isa.riscv.spike import extension
from radixlab.sim.pipeline import model


def simulate(
    trace: Trace, core: Core, library: Path, *, timeline: bool = False
) -> tuple[model.Simulation, int]:
    """As `model.simulate`, and the most instructions that were in the unit at once."""
    assert core.unit
    functions = ctypes.CDLL(str(library))
    functions.radixlab_rtl_open.restype = ctypes.c_void_p
    functions.radixlab_rtl_failure.restype = ctypes.c_char_p
    shape = extension.shape(core.unit)
    rtl = ctypes.c_void_p(functions.radixlab_rtl_open((ctypes.c_int32 * len(shape))(*shape)))
    try:
        offer = ctypes.cast(functions.radixlab_rtl_offer, ctypes.c_void_p)
        external = rtl.value or 0, offer.value or 0
        simulation = model.simulate(trace, core, timeline=timeline, external=external)
        peak_in_flight = functions.radixlab_rtl_drain(rtl)
        if failure := functions.radixlab_rtl_failure(rtl):
            raise RadixlabError(failure.decode(errors="replace"))
    finally:
        functions.radixlab_rtl_close(rtl)
    # The model has not seen the unit's own ports.
    ports = {port: n for port, n in simulation.port_uops.items() if port not in core.unit.ports}
    return dataclasses.replace(simulation, port_uops=ports), peak_in_flight
