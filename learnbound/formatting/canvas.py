"""Creation of Matplotlib figures, and their output to image files."""

from io import BytesIO
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from learnbound.formatting.output_files import write_atomically
from learnbound_derivations.errors import InputError

DOTS_PER_INCH = 150


class DisplayableFigure(Figure):
    """A figure that Jupyter displays even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return _render_image(self, "png")


class DisplayableAxes(Axes):
    """Axes that Jupyter displays as their figure. pyplot does not manage it, so it is not displayed a second time."""

    def _repr_png_(self) -> bytes:
        return _render_image(self, "png")


def create_axes() -> Axes:
    """Return the axes of a new figure that is independent of pyplot."""
    axes = DisplayableFigure(figsize=(7, 4.5), layout="constrained").add_subplot(axes_class=DisplayableAxes)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def get_image_format(path: Path) -> str:
    """Return the image format for the extension of `path`. Raise InputError if it is unsupported or has no directory.

    Call this before a long computation, so that an invalid path is rejected early.
    """
    image_format, supported_formats = path.suffix[1:].lower(), FigureCanvasBase.get_supported_filetypes()
    if image_format not in supported_formats or image_format == "pgf":  # PGF needs a LaTeX installation.
        raise InputError(f"unsupported image format in {str(path)!r}; use the extension .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {str(path)!r}: its directory does not exist")
    return image_format


def save_figure(axes: Axes, path: Path) -> None:
    """Write the figure of `axes` to `path`. The file is modified only after rendering has succeeded."""
    write_atomically(path, _render_image(axes, get_image_format(path)))


def _render_image(artist: Axes | Figure, image_format: str) -> bytes:
    """Return the figure that contains `artist`, encoded in `image_format`."""
    figure = artist.get_figure(root=True)
    assert figure is not None
    buffer = BytesIO()
    figure.savefig(buffer, format=image_format, dpi=DOTS_PER_INCH)
    return buffer.getvalue()
