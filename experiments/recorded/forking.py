"""Doing slow jobs side by side, each in a process of its own, so that one crash costs one job."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from radixlab.models.errors import RadixlabError

T = TypeVar("T")


def results(jobs: Iterable[Callable[[], T]]) -> Generator[T | RadixlabError, None, None]:
    """Each job's result or error as it ends. Closing this stops the jobs that are running."""
    context = multiprocessing.get_context("fork")
    waiting = list(jobs)
    running: dict[Any, BaseProcess] = {}
    try:
        while waiting or running:
            while waiting and len(running) < len(os.sched_getaffinity(0)):
                reader, writer = context.Pipe(duplex=False)
                with writer:
                    process = context.Process(target=_serve, args=(waiting.pop(0), writer))
                    process.start()
                    running[reader] = process
            for ready in wait(list(running)):
                yield _collect(ready, running.pop(ready))
    finally:
        for each in running.values():
            each.terminate()
        for each in running.values():
            each.join()


def _collect(reader: Any, process: BaseProcess) -> Any:
    with reader, suppress(EOFError):
        result = reader.recv()
        process.join()
        return result
    process.join()
    return RadixlabError(f"A run ended with no result (exit status {process.exitcode}).")


def _serve(job: Callable[[], object], writer: Connection) -> None:
    # One signal, from the parent, unwinds the job, so that it stops the programs that it started.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt, BrokenPipeError):
        try:
            writer.send(job())
        except RadixlabError as error:
            writer.send(RadixlabError(str(error)))  # A subclass may not survive pickling.
