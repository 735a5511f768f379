"""A picture that matplotlib draws."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wfst_asr.errors import MissingDependencyError
from wfst_asr.fst.picture import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(inches: tuple[float, float], **options: Any) -> Figure:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise MissingDependencyError(
            "this picture needs matplotlib; install it with: pip install matplotlib"
        ) from error
    return Figure(inches, **options)


@dataclass(frozen=True, eq=False)
class Chart(Picture):
    figure: Figure

    formats = ("svg", "png", "pdf")

    def _render(self, format: str) -> bytes:
        content = io.BytesIO()
        self.figure.savefig(content, format=format)
        return content.getvalue()

    def _repr_png_(self) -> bytes:
        return self.render("png")
