"""How a core file's keys combine with those of the file that it extends.

Tables merge key by key. A file that removes a port or rewrites an instruction's uops does not
inherit what its parent says of the old ones, so it need not know where the parent names them.
"""

from typing import Any

Table = dict[str, Any]


def inherit(parent: Table, own: Table) -> Table:
    merged = _merge(parent, own)
    gone = _declared_ports(parent) - _declared_ports(merged)
    return _merge(_fitted(parent, own, gone), own)


def _merge(base: Table, changes: Table) -> Table:
    """Tables merge key by key, and `false` drops an inherited one."""
    merged = dict(base)
    for key, value in changes.items():
        inherits_table = isinstance(base.get(key), dict)
        if inherits_table and value is False:
            del merged[key]
        elif inherits_table and isinstance(value, dict):
            merged[key] = _merge(base[key], value)
        else:
            merged[key] = value
    return merged


def _fitted(parent: Table, own: Table, gone: set[str]) -> Table:
    """The parent, less what depends on the ports and uops that its heir has replaced."""
    fitted = dict(parent)
    if limits := _table(_table(parent, "rename"), "limits"):
        kept = {ports: most for ports, most in limits.items() if gone.isdisjoint(_words(ports))}
        fitted["rename"] = parent["rename"] | {"limits": kept}
    if schedulers := _tables(parent, "schedulers"):
        fitted["schedulers"] = parent["schedulers"] | {
            name: _without(table, "queues")
            for name, table in schedulers.items()
            if "ports" in _table(_table(own, "schedulers"), name)
        }
    if instructions := _tables(parent, "instructions"):
        changes = _table(own, "instructions")
        fitted["instructions"] = dict(parent["instructions"])
        for name, table in instructions.items():
            fitted["instructions"][name] = left = _instruction(table, _table(changes, name), gone)
            if table.get("uops") and not left.get("uops") and name not in changes:
                del fitted["instructions"][name]
    return fitted


def _instruction(table: Table, changes: Table, gone: set[str]) -> Table:
    if changes.get("uops") == [] or not gone.isdisjoint(_words(table.get("unit"))):
        table = _without(table, "unit", "unit_writes")
    if "uops" in changes:
        as_many = _length(changes["uops"]) == _length(table.get("starts"))
        return table if as_many else _without(table, "starts")
    if not isinstance(uops := table.get("uops"), list) or gone.isdisjoint(_words(uops)):
        return table
    left = (" ".join(port for port in _words(uop) if port not in gone) for uop in uops)
    table = _without(table, "starts", "uops")
    return table | ({"uops": kept} if (kept := [uop for uop in left if uop]) else {})


def _declared_ports(core: Table) -> set[str]:
    schedulers = _tables(core, "schedulers").values()
    return {port for scheduler in schedulers for port in _words(scheduler.get("ports"))}


# Nothing is validated yet, so a value of the wrong type is left for the schema to name.
def _table(table: Table, key: str) -> Table:
    return value if isinstance(value := table.get(key), dict) else {}


def _tables(table: Table, key: str) -> dict[str, Table]:
    return {name: each for name, each in _table(table, key).items() if isinstance(each, dict)}


def _length(value: object) -> int:
    return len(value) if isinstance(value, list) else 0


def _words(value: object) -> list[str]:
    if isinstance(value, list):
        return [word for each in value for word in _words(each)]
    return value.lower().split() if isinstance(value, str) else []


def _without(table: Table, *keys: str) -> Table:
    return {key: value for key, value in table.items() if key not in keys}
