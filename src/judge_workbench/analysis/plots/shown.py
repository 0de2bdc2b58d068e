"""The Figure that plots return. Importing this loads matplotlib."""

from io import BytesIO

from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from judge_workbench.analysis.plots.canvas import any_glyph
from judge_workbench.analysis.plots.svg import as_svg


class ShownFigure(Figure):
    """A notebook displays it as a cell's value, which a plain Figure needs pyplot for."""

    def draw(self, renderer: RendererBase) -> None:
        with any_glyph():
            super().draw(renderer)

    def _repr_svg_(self) -> str:
        return as_svg(self)

    def _repr_png_(self) -> bytes:
        picture = BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()
