"""Settings as they enter a run's identity, so that adding a setting orphans no stored run."""

import dataclasses
from typing import Any

# The fields that journals of format 1 were named by, under their sections. Never add to this.
_ALWAYS_LISTED = {
    "": "game board_size seed openings opening_network max_plies workers cluster device precision "
    "resign name network search noise temperature engine weights games target_temperature "
    "random_moves description baseline goal trials confirm_games confirm_seeds variety_plies "
    "probes iterations window expert opponent rating learner model selfplay train low high log "
    "step whole values elo0 elo1 alpha beta",
    "resign": "threshold playout",
    "search": "algorithm simulations policy_temperature root_policy_temperature "
    "root_policy_temperature_early root_policy_halflife c_init c_base c_init_root c_base_root "
    "fpu_reduction fpu_reduction_root td_lambda learning_rate update_interval mate_depth "
    "considered_moves gumbel_scale c_visit c_scale depth quiescence",
    "noise": "kind epsilon alpha concentration probability",
    "temperature": "schedule start end plies value_cutoff opening middlegame endgame opening_plies "
    "middlegame_plies drop cutoff_drop",
    "engine": "command folder sha256 options nodes depth byoyomi time increment history margin "
    "timeout",
    "rating": "games final_games",
    "model": "blocks channels",
    "selfplay": "games target_temperature random_moves",
    "train": "epochs batch_size learning_rate schedule weight_decay td_lambda value_weight "
    "score_scale mirror shuffle batch_games king_rate",
}


def identity_of(settings: Any, section: str = "") -> dict[str, Any]:
    """A dataclass as a dict. A newer field is left out at its default, which must be neutral."""
    listed, values = _ALWAYS_LISTED.get(section, "").split(), {}
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if dataclasses.is_dataclass(value):
            if (inner := identity_of(value, field.name)) or field.name in listed:
                values[field.name] = inner
        elif field.name in listed or value != field.default:
            values[field.name] = value
    return values
