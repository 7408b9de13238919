"""The results of `newkind eval` as one HTML file that needs no other."""

import base64
import io
import warnings
from collections import Counter
from collections.abc import Sequence

import jinja2
import matplotlib
from matplotlib.figure import Figure

from newkind.training.evaluate import plots
from newkind.training.evaluate.incremental import BundleDetails, EvalResults
from newkind.training.evaluate.measures import Predictions, shown
from newkind.training.settings import TrainingSettings

_MISTAKES = 10


def render(results: EvalResults, details: Sequence[BundleDetails]) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    pages.filters |= {"shown": shown, "picture": _picture, "losses": losses, "mistakes": _mistakes}
    # The browser sets the text, in any script, so matplotlib's own font need not have the glyphs.
    style = matplotlib.rc_context({"svg.fonttype": "none", "text.parse_math": False})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return pages.get_template("report.html").render(results=results, details=details, plots=plots)


def losses(settings: TrainingSettings | None) -> str:
    """A bundle's row in the ablation."""
    if settings is None:
        return "not trained"
    if not settings.adds_losses:
        return "cross-entropy alone"
    added = [f"ALR, λ = {settings.lambda_:g}"] if settings.lambda_ else []
    added += [f"ALI, β = {settings.beta:g}"] if settings.beta else []
    return " + ".join(["cross-entropy", *added])


def _mistakes(outcome: Predictions) -> list[tuple[str, str, int]]:
    pairs = Counter(zip(outcome.truth[~outcome.hits], outcome.predicted[~outcome.hits], strict=True))
    return [(outcome.labels[true], outcome.labels[said], count) for (true, said), count in pairs.most_common(_MISTAKES)]


def _picture(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
