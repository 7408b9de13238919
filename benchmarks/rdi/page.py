"""From the result files to docs/results.md: prints its tables and draws its plots."""

from collections.abc import Iterable
from typing import Any

from matplotlib.figure import Figure

from benchmarks.harness import RESULTS, result
from benchmarks.rdi.runs import HEADS

_MEASURES = ("BA", "NA", "AA", "NN", "confusion")
_STUDIES = {"cifar100": "CIFAR-100, from scratch", "grocery": "Grocery, DINOv2-small"}
_PUBLISHED = {
    "cifar100-small": "CIFAR-100, DINOv2-small",
    "cifar100-base": "CIFAR-100, DINOv2-base",
    "cub200": "CUB-200, ResNet-18",
}
_GREEN, _GREY, _ORANGE = "#0b7a5b", "#8a949d", "#c2610c"


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    names, *lines = (f"| {' | '.join(cells)} |" for cells in (header, *rows))
    return "\n".join([names, "|---" * names.count(" |") + "|", *lines])


def ablation(study: str, head: str) -> str:
    def cell(figure: dict[str, float], sign: str = "") -> str:
        return f"{figure['mean']:{sign}z.1f} ± {figure['deviation']:.1f}".replace("-", "−")

    rows = [
        [
            arm,
            *(cell(figures["measures"][name]) for name in _MEASURES),
            "" if arm == "neither" else cell(figures["against neither"]["AA"], "+"),
        ]
        for arm, figures in result(f"ablation-{study}")[head].items()
    ]
    return table([f"Added losses; {head}", *_MEASURES, "AA gained"], rows)


def last_sessions(entries: Iterable[str]) -> str:
    rows = []
    for entry in entries:
        for head in HEADS:
            scores = result(f"published-{entry}")[head]
            figures = [*(scores["sessions"][-1][name] for name in _MEASURES), scores["average"]["AA"]]
            rows.append([f"`{entry}`", head, *(f"{figure:.1f}" for figure in figures)])
    return table(["Entry", "Head", *_MEASURES, "AA, mean of sessions"], rows)


def recipes() -> str:
    def cells(trial: dict[str, Any]) -> list[str]:
        return [f"{trial['served'][name]:.1f}" for name in _MEASURES]

    untrained, *trained = result("recipes-cifar100")["trials"]
    rows = [["untrained", *cells(untrained), ""]]
    for trial in trained:
        flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in trial["settings"].items())
        gained = f"{trial['served']['gain']:+.1f} ± {trial['served']['standard error']:.1f}".replace("-", "−")
        rows.append([f"`{flags}`" if flags else "the defaults", *cells(trial), gained])
    return table(["Recipe; served", *_MEASURES, "AA gained"], rows)


def tables() -> list[str]:
    return [
        ablation("cifar100", "prototypes"),
        ablation("grocery", "served"),
        ablation("grocery", "prototypes"),
        recipes(),
        last_sessions(["cifar100-small", "cifar100-base"]),
        last_sessions(["cub200"]),
    ]


def search_plot() -> Figure:
    def name(settings: dict[str, Any]) -> str:
        rho = "mean" if settings["rho"] is None else settings["rho"]
        unusual = [settings[key] for key in ("mask_source", "masks") if settings[key] in ("frozen", "pixels")]
        return ", ".join(
            [f"τ {settings['tau']}", f"λ {settings['lambda']}", f"β {settings['beta']}", f"ϱ {rho}", *unusual]
        )

    figure = Figure((12, 5), layout="constrained")
    for axes, (study, title) in zip(figure.subplots(1, 2, sharex=True), _STUDIES.items(), strict=True):
        search = result(f"search-{study}")
        trials, head = search["trials"], search["head"]
        for row, trial in enumerate(trials):
            colour = _GREEN if trial["settings"] == search["best"] else _ORANGE if trial is trials[-1] else _GREY
            axes.errorbar(trial[head]["gain"], row, xerr=trial[head]["standard error"], fmt="o", color=colour)
        rows = range(len(trials))
        axes.set_yticks(rows, [name(trial["settings"]) for trial in trials], fontsize=9)
        axes.secondary_yaxis("right").set_yticks(
            rows, [f"{trial[head]['RDI']['AA']:.1f}" for trial in trials], fontsize=9
        )
        axes.axvline(0, color="black", linewidth=0.8)
        axes.invert_yaxis()
        axes.set(title=title, xlabel="points of AA over cross-entropy at the same τ")
    return figure


def sessions_plot() -> Figure:
    figure = Figure((12, 3.4), layout="constrained")
    for axes, (entry, title) in zip(figure.subplots(1, 3), _PUBLISHED.items(), strict=True):
        for head, colour in zip(HEADS, (_GREY, _GREEN), strict=True):
            sessions = result(f"published-{entry}")[head]["sessions"]
            for measure, style in (("AA", "o-"), ("NA", ".--")):
                values = [session[measure] for session in sessions]
                axes.plot(
                    [session["classes"] for session in sessions],
                    values,
                    style,
                    color=colour,
                    label=f"{measure}, {head}",
                )
        axes.set(title=title, xlabel="classes so far", ylabel="% right")
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


if __name__ == "__main__":
    search_plot().savefig(RESULTS / "search.png", dpi=100)
    sessions_plot().savefig(RESULTS / "sessions.png", dpi=100)
    print(*tables(), sep="\n\n")
