"""The parameters of the vector multiplier unit."""

from typing import Annotated, Literal

from pydantic import Field

from radixlab.models.table import Table

WHOLE_PRODUCT_BITS = 32


class Unit(Table):
    """The defaults are Sandy Bridge's vpmuludq, with 32 registers and multiply-accumulate."""

    lanes: Literal[1, 2, 4, 8] = 2
    # Bits of each factor. Above 32, a product comes as a low and a high half of this width.
    width: Annotated[int, Field(ge=32, le=60, strict=True)] = 32
    # A multiplication's latency. Every other operation's is 1.
    depth: Annotated[int, Field(ge=1, le=8, strict=True)] = 5
    registers: Annotated[int, Field(ge=8, le=32, strict=True)] = 32
    # 2 accepts one multiplication and one other operation in a cycle.
    issue_width: Literal[1, 2] = 2
    mac: bool = True

    @property
    def splits_products(self) -> bool:
        return self.width > WHOLE_PRODUCT_BITS

    @property
    def needs(self) -> frozenset[str]:
        """What code for this unit relies on. Depth and issue width change only its speed."""
        shape = {"xvmul", f"xvmul{self.lanes}x{self.width}", f"xvmul{self.registers}registers"}
        return frozenset(shape | {"xvmulmac"} if self.mac else shape)

    @property
    def features(self) -> frozenset[str]:
        """It also runs code for fewer registers."""
        return self.needs | {f"xvmul{count}registers" for count in range(8, self.registers)}
