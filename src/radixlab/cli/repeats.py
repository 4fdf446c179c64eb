"""Refusing a flag that is given two values, of which Typer would keep the last."""

import copy

import typer
from typer._click import Context
from typer.core import TyperCommand, TyperOption

from radixlab.models.errors import UsageError


def refuse_in(app: typer.Typer) -> None:
    """In every command of the app and of its groups."""
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        assert group.typer_instance
        refuse_in(group.typer_instance)


class _Command(TyperCommand):
    def parse_args(self, ctx: Context, args: list[str]) -> list[str]:
        parser, single = self.make_parser(ctx), {}
        for flag in self.params:
            if isinstance(flag, TyperOption) and not (flag.multiple or flag.is_flag):
                collecting = copy.copy(flag)
                collecting.multiple = True
                collecting.add_to_parser(parser, ctx)
                single[flag.name] = flag.opts[0]
        given, _, _ = parser.parse_args(list(args))
        for name, spelling in single.items():
            if len(values := dict.fromkeys(given.get(str(name), ()))) > 1:
                listed = " and ".join(f"'{value}'" for value in values)
                raise UsageError(f"{spelling} takes one value, and is given {listed}. Keep one.")
        return super().parse_args(ctx, args)
