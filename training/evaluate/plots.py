"""The report's pictures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.manifold import TSNE

from newkind.training.evaluate.analyses import Analyses, PatchView
from newkind.training.evaluate.incremental import BundleDetails, BundleScores

_WIDTH = 11
_CURVES = {
    "AA": "AA: all classes",
    "BA": "BA: base classes",
    "NA": "NA: novel classes",
    "NN": "NN: among novel only",
    "confusion": "Confusion: NN − NA",
}
_PHOTOS_OF_A_KIND = 4
_NAMED_CLASSES = 100


def session_curves(models: Sequence[BundleScores]) -> Figure:
    figure = Figure((_WIDTH, 5.6), layout="constrained")
    *panels, legend = figure.subplots(2, 3).flat
    for axes, (measure, title) in zip(panels, _CURVES.items(), strict=True):
        for model in models:
            values = np.array([getattr(session, measure) for session in model.sessions], float)
            axes.plot(values, marker="o", markersize=4)
        axes.set(title=title, xlabel="session", ylabel="points" if measure == "confusion" else "%")
        axes.set_xlim(-0.4, len(models[0].sessions) - 0.6)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
    legend.legend(panels[0].lines, [_short(model.name, 36) for model in models], loc="center", frameon=False)
    legend.set_axis_off()
    return figure


def confusion_matrix(details: BundleDetails) -> Figure:
    outcome, count = details.last, len(details.last.labels)
    counts = np.zeros((count, count))
    np.add.at(counts, (outcome.truth, outcome.predicted), 1)
    side = min(_WIDTH, 5 + count / 10)
    figure = Figure((side + 0.8, side), layout="constrained")
    axes = figure.subplots()
    shares = 100 * counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    figure.colorbar(image, shrink=0.5, label="% of the class's test photos")
    for line in (axes.axhline, axes.axvline):
        line(details.base_classes - 0.5, color="tab:red", linewidth=0.8)
    if count <= _NAMED_CLASSES:
        names, size = [_short(label, 26) for label in outcome.labels], min(9, 540 / count)
        axes.set_xticks(range(count), names, rotation=90, fontsize=size)
        axes.set_yticks(range(count), names, fontsize=size)
    axes.set(xlabel="predicted class", ylabel="true class")
    return figure


def heat_maps(analyses: Analyses) -> Figure:
    one_each = list({look.label: look for look in analyses.looks}.values())
    looks = [
        look for novel in (False, True) for look in [one for one in one_each if one.novel == novel][:_PHOTOS_OF_A_KIND]
    ]
    figure = Figure((_WIDTH / (2 * _PHOTOS_OF_A_KIND) * max(3, len(looks)), 5.9), layout="constrained")
    grid = figure.subplots(4, len(looks), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for (photo, heat, relevant, irrelevant), look in zip(grid.T, looks, strict=True):
        photo.set_title(f"{'novel' if look.novel else 'base'}\n{_short(look.label, 20)}", fontsize=8)
        for axes in (photo, relevant, irrelevant):
            axes.imshow(look.pixels, extent=(0, 1, 0, 1))
        heat.imshow(look.pixels.mean(axis=2), extent=(0, 1, 0, 1), cmap="gray")
        heat.imshow(look.match, extent=(0, 1, 0, 1), cmap="inferno", alpha=0.8, interpolation="bilinear")
        for axes, hidden in ((relevant, ~look.relevant), (irrelevant, look.relevant)):
            axes.imshow(hidden[..., None] * [1, 1, 1, 0.88], extent=(0, 1, 0, 1), interpolation="nearest")
    for axes, name in zip(grid[:, 0], ("photo", "cosine to the class", "ALR", "ALI"), strict=True):
        axes.set_ylabel(name, fontsize=9)
    return figure


def feature_map(looks: Sequence[PatchView]) -> Figure:
    """t-SNE of the embeddings, and of the ALI features of the base photos."""
    dummies = [look.irrelevant for look in looks if not look.novel and look.irrelevant.any()]
    features = np.stack([look.embedding for look in looks] + dummies)
    figure = Figure((_WIDTH, 5.5), layout="constrained")
    axes = figure.subplots(subplot_kw={"xticks": [], "yticks": []})
    if len(np.unique(features, axis=0)) < 3:
        axes.text(0.5, 0.5, "Too few different test photos to draw.", horizontalalignment="center")
        return figure
    points = TSNE(perplexity=min(20, len(features) / 3), metric="cosine", random_state=0).fit_transform(features)
    for novel, label in sorted({(look.novel, look.label) for look in looks}):
        mine = points[[index for index, look in enumerate(looks) if look.label == label]]
        name = f"{'novel' if novel else 'base'}: {_short(label, 30)}"
        axes.scatter(mine[:, 0], mine[:, 1], s=26, marker="^" if novel else "o", label=name)
    rest = points[len(looks) :]
    axes.scatter(rest[:, 0], rest[:, 1], s=22, marker="x", color="black", linewidths=0.8, label="dummy (ALI)")
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    return figure


def distance_distributions(names: Sequence[str], analyses: Sequence[Analyses]) -> Figure:
    figure = Figure((_WIDTH, 3.8), layout="constrained")
    axes = figure.subplots()
    shares = np.linspace(0, 1, 201)
    for index, (name, one) in enumerate(zip(names, analyses, strict=True)):
        for kind, values, style in (("within a class", one.within, "-"), ("between classes", one.between, "--")):
            if len(values):
                label = f"{kind}: {_short(name, 26)}"
                axes.plot(np.quantile(values, shares), shares, style, color=f"C{index}", label=label)
    axes.set(xlabel="cosine distance", ylabel="share of pairs that are nearer")
    axes.grid(alpha=0.3)
    if axes.lines:
        figure.legend(loc="outside right center", frameon=False, fontsize=9)
    return figure


def _short(text: str, most: int) -> str:
    """Keeps both ends, since lookalike classes often differ in just one."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
