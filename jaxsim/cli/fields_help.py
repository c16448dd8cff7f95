"""Help that lists the models' fields. It is built on request, since it needs JAX."""

import dataclasses
from typing import Any

from typer.core import TyperCommand

from jaxsim.models import BUILT_IN


class WithFields(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["models"] = [name for name in args[:1] if name in BUILT_IN or ":" in name] or BUILT_IN
        return super().parse_args(ctx, args)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from jaxsim.cli.options import model_class

        variants = []
        for name in ctx.meta["models"]:
            kind = model_class(name)
            if len(ctx.meta["models"]) > 1 and BUILT_IN[name].startswith("jaxsim.variants"):
                variants.append((name, kind.__doc__))
                continue
            with formatter.section(f"Fields of {name}"):
                formatter.write_dl(
                    [(field.name, _describe(kind, field)) for field in dataclasses.fields(kind)]
                )
            with formatter.section(f"Results of {name} (* on request, with --record)"):
                formatter.write_dl(
                    [
                        (result_name + "*" * (not result.default), getattr(kind, result_name).__doc__ or "")
                        for result_name, result in kind.results().items()
                    ]
                )
        if variants:
            with formatter.section("Variants (name one before --help to see its fields)"):
                formatter.write_dl(variants)


def _describe(kind: Any, field: dataclasses.Field[Any]) -> str:
    parameter = kind.parameters()[field.name]
    default = f"{field.default:.4g}" if isinstance(field.default, float) else str(field.default).lower()
    shown = "" if field.default is dataclasses.MISSING else f"default {default.strip('()')}"
    return "; ".join(filter(None, [parameter.meaning, parameter.allowed, shown]))
