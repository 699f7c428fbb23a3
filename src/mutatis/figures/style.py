"""The one style of every figure."""

from typing import Any

from matplotlib.font_manager import get_font_names
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY, BLACK = "#6B6B6B", "#1C2026"
# One thing has one colour, in every figure and in the report.
COLOUR_OF = {
    "causal": BLUE,
    "correlational": VERMILION,
    "paired": GREEN,
    "naive": ORANGE,
    "pc1": PURPLE,
    "das": SKY,
    "random": GREY,
    "full": BLACK,
    "leace": "#8C510A",
    "none": "#C4C4C4",
    "te": BLACK,
    "nie": BLUE,
    "nde": ORANGE,
    "noun": GREEN,
    "target": PURPLE,
    "original": "#999933",
    "counterfactual": "#AA4499",
    "augmented": "#332288",
}
# Paul Tol's muted palette, for models and runs, so that none is taken for a probe.
MANY_COLOURS = (
    "#332288",
    "#CC6677",
    "#117733",
    "#DDAA33",
    "#44AA99",
    "#882255",
    "#88CCEE",
    "#999933",
)
MARKERS = "osD^vPX"
DIVERGING, SEQUENTIAL = "RdBu_r", "Blues"

LAYER = "Layer (0 is the embedding)"
# matplotlib's own font has no Chinese, Japanese or Korean, so those of the system stand behind it.
_EAST_ASIAN = ("Noto Sans CJK", "Source Han Sans", "PingFang", "Arial Unicode", "Microsoft YaHei")
_FONTS = ["DejaVu Sans", *sorted(name for name in get_font_names() if name.startswith(_EAST_ASIAN))]

STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "figure.constrained_layout.use": True,
    "font.family": _FONTS,
    "font.size": 9,
    "grid.color": "#E5E5E5",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "savefig.bbox": "tight",  # so that no label is clipped, however long
    "savefig.dpi": 200,
    "svg.hashsalt": "mutatis",
    "text.parse_math": False,  # a "$" in a user's text is a dollar sign
}
