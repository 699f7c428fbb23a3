"""The settings that a run stored, in today's terms."""

from copy import deepcopy
from typing import Any

# The folder of each analysis that older runs name without one.
_FOLDERS = {
    "probe": "probing",
    **dict.fromkeys(("ate", "geometry", "masked", "adjectives"), "treatment"),
    **dict.fromkeys(("heads", "neurons", "subsets", "tokens"), "mediators"),
    **dict.fromkeys(("paths", "circuit"), "circuits"),
    **dict.fromkeys(("agreement", "steering"), "use"),
}


def current_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """Settings that do now what the run did then."""
    config = deepcopy(stored)
    analysis = config.get("analysis") or {}
    package, _, rest = analysis.get("_target_", "").partition(".analyses.")
    module = rest.partition(".")[0]
    if package == "mutatis" and module in _FOLDERS:
        analysis["_target_"] = f"mutatis.analyses.{_FOLDERS[module]}.{rest}"
    if "start_token" not in config.get("model", {"start_token": True}):
        config["model"]["start_token"] = False
        if "scheme" in analysis:  # an analysis of prompts, from before protocols
            analysis["protocol"] = "vig"
        if module == "tokens":
            analysis["align"] = "start"
        if "scheme" in analysis and analysis["metric"] == "auto":
            prompts = config.get("prompts") or {}
            is_years = prompts.get("name") == "greater_than" and not prompts.get("path")
            analysis["metric"] = "probability_difference" if is_years else "log_odds"
    return config
