"""The file of one machine's timings. It comes from strangers: it is only ever read as data."""

import json
from pathlib import Path
from typing import Annotated, Final, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from radixlab.experiments.recorded.ledger import short_hash
from radixlab.models import output
from radixlab.models.errors import UsageError
from radixlab.models.program import Program
from radixlab.sim.program import build

KIND: Final = "radixlab hardware"
FORMAT: Final = 1
EXPORT = "hardware"
MAX_FILE_BYTES = 1_000_000
MAX_NAME = 40


def _plain(text: str) -> str:
    if not text.isprintable():
        raise ValueError("Text must be printable, on one line")
    return text


Text = Annotated[str, Field(max_length=300), AfterValidator(_plain)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Timing(_Strict):
    """The cycles of one call of `bench`, from the native engine."""

    program: Text
    code_hash: str = Field(pattern=r"^[0-9a-f]{64}$")
    data_hash: str = Field(pattern=r"^[0-9a-f]{16}$")
    cycles: float = Field(ge=0.01, le=1e12)
    spread: float = Field(ge=0, le=1000)
    clock: Text
    notes: list[Text] = Field(max_length=4)


class Machine(_Strict):
    """`core` names the model that the timings stand beside. It is compared, and never loaded."""

    kind: Literal["radixlab hardware"]
    format: Literal[1]
    name: Text
    cpu: Text
    core: Text
    created: Text
    radixlab: Text
    compiler: Text
    tables: list[Text] = Field(max_length=100)
    timings: list[Timing] = Field(min_length=1, repr=False)

    def origin(self) -> str:
        return (
            f"Imported as {self.name}, and not verified: {self.cpu}, exported {self.created} "
            f"from radixlab {self.radixlab} with {self.compiler}."
        )

    def encode(self) -> bytes:
        return (self.model_dump_json() + "\n").replace('{"program"', '\n{"program"').encode()

    def exported(self) -> bytes:
        return f'{{"seal":"{output.seal(EXPORT)}",'.encode() + self.encode().removeprefix(b"{")


def data_hash(program: Program) -> str:
    """Of what decides a timing and is not in the executable: inputs and shared libraries."""
    libraries = map(build.file_digest, build.libraries(program))
    return short_hash(program.input, program.secret, *libraries)


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise UsageError(
            f"{name[:60]!r} cannot head a column. Give --name 1 to {MAX_NAME} printable characters."
        )
    return name


def read(path: Path) -> Machine:
    def refusal(reason: str) -> UsageError:
        return UsageError(f"{path} is not a file from `radixlab hardware export`: {reason}.")

    if not path.is_file():
        raise refusal("there is no such file")
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise refusal(f"it is larger than {MAX_FILE_BYTES // 10**6} MB")
    try:
        content = json.loads(data)  # From bytes, it also takes UTF-16 and a byte-order mark.
    except (ValueError, RecursionError):
        raise refusal("it is not whole JSON") from None
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise refusal(f'it lacks "kind": "{KIND}"')
    if (found := content.get("format")) != FORMAT:
        raise UsageError(
            f"{path} has format {found!a:.20}, and this radixlab reads {FORMAT}. "
            "Use the version that exported it."
        )
    content.pop("seal", None)  # It tells only whether an export may replace the file.
    try:
        return Machine.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise refusal(f"{place[:60]!a}: {first['msg'].removeprefix('Value error, ')}") from None
