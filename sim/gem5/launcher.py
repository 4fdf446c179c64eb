"""Finding gem5, and running it within a time limit."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from radixlab.models.errors import UnavailableError, UsageError
from radixlab.sim.gem5 import composing
from radixlab.sim.interface.isa import all_isas, isa_named
from radixlab.sim.program import cache, tools

SCRIPT = "configuration.py"
DEFAULT_SECONDS = 600
NAMES = ("gem5", "gem5.fast", "gem5.opt", "gem5.debug")
_GUIDE = "https://www.gem5.org/documentation/general_docs/building"
_LOG_TAIL_BYTES = 1 << 16


@dataclass(frozen=True)
class Gem5:
    path: Path

    @property
    def key(self) -> str:
        status = self.path.stat()
        return cache.key("gem5", str(self.path), status.st_size, status.st_mtime_ns)

    @property
    def version(self) -> str:
        return str(self._identity()["version"])

    @property
    def isas(self) -> tuple[str, ...]:
        prefixes = self._identity()["prefixes"]
        return tuple(isa.name for isa in all_isas() if isa.gem5.prefix in prefixes)

    @property
    def command(self) -> list[str]:
        """It runs the script in the current folder. -P keeps other files there off its path."""
        quiet = ["--quiet", "--json-config=", "--dot-config="]
        return [str(self.path), "--listener-mode=off", "--outdir=m5out", *quiet, "-P", SCRIPT]

    def _identity(self) -> Any:
        script = composing.identifying().encode()
        key = cache.key("identity", self.key, script)
        return json.loads(cache.remember(key, lambda: self.run({SCRIPT: script})["result.json"]))

    def run(self, files: Mapping[str, bytes], name: str = "radixlab's script") -> dict[str, bytes]:
        """The files that gem5 writes, given `files` and their script. Messages speak of `name`."""
        with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
            folder = Path(scratch)
            (outputs := folder / "m5out").mkdir()
            for file, content in files.items():
                (folder / file).write_bytes(content)
            status = self._wait(folder, name)
            if status != 0 or not (outputs / "result.json").exists():
                raise UsageError(f"gem5 failed on {name}: {_cause(folder / 'log', status)}")
            return {path.name: path.read_bytes() for path in outputs.iterdir() if path.is_file()}

    def _wait(self, folder: Path, name: str) -> int:
        seconds = _time_limit()
        with (folder / "log").open("wb") as log:
            try:
                child = subprocess.Popen(
                    self.command,
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise UnavailableError(f"Cannot run {self.path}: {error.strerror}.") from None
        try:
            return child.wait(seconds)
        except subprocess.TimeoutExpired:
            raise UsageError(
                f"gem5 did not finish {name} within {seconds} seconds. Give it less to do, "
                "or raise RADIXLAB_GEM5_SECONDS."
            ) from None
        finally:
            if child.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.wait()


def require(isa: str) -> Gem5:
    """The gem5 that the environment names for `isa`, or else the one on PATH."""
    for variable in (isa_named(isa).gem5.variable, "GEM5"):
        if named := os.environ.get(variable, "").strip():
            if found := shutil.which(Path(named).expanduser()):
                return Gem5(Path(found).absolute())
            raise UnavailableError(
                f"{variable} is '{named}', which is not a program. Set it to a gem5 binary, "
                "such as build/ALL/gem5.opt."
            )
    if tool := tools.find(*NAMES):
        return Gem5(tool.path)
    raise UnavailableError(
        f"Cannot find gem5. Install it ({_GUIDE}) and set GEM5 to the binary, or put it on PATH."
    )


def require_built(isa: str) -> Gem5:
    """The same, once it has started and shown that it has `isa`."""
    if isa not in (gem5 := require(isa)).isas:
        raise UnavailableError(
            f"{gem5.path} was built without {isa}. "
            f"Set {isa_named(isa).gem5.variable} to a gem5 that has it."
        )
    return gem5


def find(isa: str) -> Gem5 | None:
    """A gem5 that starts and has `isa`, if there is one."""
    with suppress(UsageError):
        return require_built(isa)
    return None


def _time_limit() -> int:
    text = os.environ.get("RADIXLAB_GEM5_SECONDS", "").strip() or str(DEFAULT_SECONDS)
    if not re.fullmatch(r"[1-9][0-9]{0,5}", text):
        raise UsageError(f"RADIXLAB_GEM5_SECONDS is '{text}'. Set it to a whole number of seconds.")
    return int(text)


def _cause(log: Path, status: int) -> str:
    """The one line of gem5's log that says what went wrong."""
    text = log.read_bytes()[-_LOG_TAIL_BYTES:].decode(errors="replace")
    if found := re.search(r"\b(?:panic|fatal): .*|^\w*Error\b.*", text, re.MULTILINE):
        return re.sub(r"\w+ condition .* occurred: ", "", found[0]).strip()[:300]
    if status < 0:  # The log then ends with a backtrace and general advice.
        return f"it ended with no result ({str(signal.strsignal(-status)).lower()})."
    last = text.strip().rpartition("\n")[2][:200]
    return f"it ended with no result (exit status {status}). {last}".strip()
