"""What the pipeline model has and a replay on gem5 lacks, as changes that take each one away."""

from contextlib import suppress

from radixlab.models.core import Core, OutOfOrderCore
from radixlab.models.errors import UsageError
from radixlab.models.program import Program
from radixlab.sim import engines

_UNLIMITED = 4096


def _removals(core: OutOfOrderCore) -> dict[str, dict[str, object]]:
    def of_schedulers(**changes: object) -> dict[str, object]:
        return {f"schedulers.{s}.{key}": changes[key] for s in core.schedulers for key in changes}

    delivery: dict[str, object] = {"uop_cache.width": 64, "uop_cache.one_window_a_cycle": False}
    cached: dict[str, dict[str, object]] = {
        "the uop cache's capacity": {"uop_cache.sets": _UNLIMITED},
        "the uop cache's width": delivery,
    }
    return {
        **(cached if core.uop_cache else {}),
        "the cost of branches": {"front_end.taken_branches": 64, "front_end.return_penalty": 0},
        "the renamer's limits": {"rename.limits": {}, "rename.vector_width": core.rename.width},
        "early binding": of_schedulers(binding="dispatch", queues=[]),
        "a full scheduler's penalty": of_schedulers(full_penalty=0),
        "result conflicts": of_schedulers(result_conflict="ignored"),
        "memory renaming": {"memory.renamed_stores": 0},
        "retried loads": {"memory.retries_loads": False, "memory.retry_delay": 0},
    }


def shares(program: Program, core: Core) -> dict[str, float]:
    """By how much of its cycles the model's figure changes without each, and without them all."""
    if not isinstance(core, OutOfOrderCore):
        return {}
    removals = _removals(core)
    removals["all"] = {key: value for each in removals.values() for key, value in each.items()}
    whole, found = engines.measure(program, core).cycles, {}
    for name, changes in removals.items():
        with suppress(UsageError):  # A peer that is not built has only its record.
            rest = engines.measure(program, core.override(changes)).cycles
            assert whole and rest
            found[name] = rest / whole - 1
    return found
