"""The versions of the installed libraries that a program links, for its recorded results."""

from contextlib import suppress

from radixlab.experiments.peers import catalogue
from radixlab.experiments.peers.programs import AbsentError, Choice
from radixlab.models.program import Program


def pinned(program: Program) -> str:
    """The versions that `make setup` installs, which are those of the records."""
    return ", ".join(map(_pinned, _linked(program)))


def installed(program: Program) -> str:
    """A library that is absent counts as the pinned one, so that its record serves."""
    return ", ".join(map(_installed, _linked(program)))


def _pinned(choice: Choice) -> str:
    return f"{choice.library.name} {choice.library.version}"


def _installed(choice: Choice) -> str:
    with suppress(AbsentError):
        return choice.version()
    return _pinned(choice)


def _linked(program: Program) -> list[Choice]:
    """A built peer is not among them: the folder of its archive names its version."""
    return [
        Choice(library, peer, build)
        for library, peer in catalogue.PEERS.values()
        for build in peer.builds
        if build.link in program.libraries
    ]
