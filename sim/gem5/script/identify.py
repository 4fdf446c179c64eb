"""A whole script, which simulates nothing: it says which gem5 this is."""

import json
from pathlib import Path

import _m5.core
import m5
from m5 import objects

if __name__ == "__m5_main__":
    prefixes = [name[: -len("O3CPU")] for name in dir(objects) if name.endswith("O3CPU")]
    result = {"version": _m5.core.gem5Version, "prefixes": prefixes}
    Path(m5.options.outdir, "result.json").write_text(json.dumps(result))
