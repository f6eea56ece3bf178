"""One colour for each cluster, by its place in the order, in every chart and table."""

from clusterwise.core.fitting.clustering import NOISE_LABEL
from clusterwise.result import Result
from clusterwise.types import Stage

Palette = dict[str, str]

INK, MUTED, GREY, FAINT = "#1d2733", "#5b6775", "#b4bac2", "#e8ebee"

SLATE = "#33465c"
"""For what belongs to no one cluster."""

# Both sets stay apart under the common kinds of colour blindness: Okabe and Ito's, and Paul Tol's "muted".
_HUES: dict[Stage, list[str]] = {
    "states": ["#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#f0e442", "#333333"],
    "trajectories": ["#332288", "#cc6677", "#44aa99", "#ddcc77", "#882255", "#88ccee", "#117733", "#aa4499"],
}


def palette(labels: list[str], stage: Stage) -> Palette:
    """Past the eighth, the hues come round again, paler and darker by turns."""
    colours = {}
    for place, label in enumerate(labels):
        turn, hue = divmod(place, len(_HUES[stage]))
        towards = "#ffffff" if turn % 2 else "#000000"
        colours[label] = blend(_HUES[stage][hue], towards, turn and 0.75 - 0.3 / ((turn + 1) // 2))
    return colours


def palettes(result: Result) -> dict[Stage, Palette]:
    """Noise and gaps are grey."""
    found: dict[Stage, Palette] = {}
    if states := result.states:
        found["states"] = palette(states.labels, "states") | ({NOISE_LABEL: GREY} if states.n_noise else {})
    if paths := result.trajectories:
        own = {paths.gap_state: GREY} if paths.gap_state else {}
        found["states"] = palette(paths.states, "states") | found.get("states", {}) | own
        found["trajectories"] = palette(paths.labels, "trajectories")
    return found


def blend(colour: str, other: str, share: float) -> str:
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(own + share * (theirs - own)) for own, theirs in pairs).hex()


def ink_on(colour: str) -> str:
    """The colour for text on this one."""
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 135 else "#ffffff"
