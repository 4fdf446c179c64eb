"""The shared libraries that an executable gets, from the dynamic loader's own log.

The loader is asked for those that it would load at the start. Runs add those of `dlopen`.
"""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radixlab.sim.program import cache, watching

_LOGGING = {"LD_DEBUG": "libs,files"}
# A name with no slash is searched for, and then each try has a line of its own.
_TRIED = re.compile(r"trying file=(.+)$|\tfile=(.*/.*) \[\d+\];  (?:needed|dynamically)", re.M)
_LISTED = re.compile(r"^\t(/.*?) (?:=> .* )?\(0x", re.M)
_SETTINGS = ("/etc/ld.so.cache", "/etc/ld.so.preload")


def digest(image: bytes) -> str:
    """A hash of the libraries."""
    key = _key(image)
    noted = cache.get(key)

    def survey() -> tuple[bytes, set[str]]:
        with cache.runnable(image) as path:
            asking = {"LD_TRACE_LOADED_OBJECTS": "1", **_LOGGING}
            answer = subprocess.run([path], env=asking, capture_output=True, check=False)
        paths = {*_tried(answer.stderr), *_LISTED.findall(os.fsdecode(answer.stdout))}
        paths.update(json.loads(noted or b"[]"))
        files = sorted(filter(watching.is_readable, paths))
        parts = (part for file in files for part in (file, watching.file_digest(Path(file))))
        return cache.key(*parts).encode(), {*paths, *_SETTINGS}

    return watching.remember(cache.key(key, noted), survey).decode()


@contextmanager
def noting(image: bytes) -> Iterator[dict[str, str]]:
    """The environment for a run, whose libraries count in `digest` from then on."""
    with tempfile.TemporaryDirectory(prefix="radixlab-") as scratch:
        yield {**_LOGGING, "LD_DEBUG_OUTPUT": f"{scratch}/log"}
        tried = {path for log in Path(scratch).iterdir() for path in _tried(log.read_bytes())}
    key = _key(image)
    noted = set(json.loads(cache.get(key) or b"[]"))
    if not tried <= noted:
        cache.put(key, json.dumps(sorted(noted | tried)).encode())


def _key(image: bytes) -> str:
    return cache.key("libraries", cache.code_digest(Path(__file__)), image)


def _tried(log: bytes) -> set[str]:
    return {searched or named for searched, named in _TRIED.findall(os.fsdecode(log))}
