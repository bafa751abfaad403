"""What a recipe's `objective` names."""

from pkgutil import resolve_name

from resight.errors import InputError
from resight.training.objectives.base import Objective
from resight.training.objectives.cluster_contrast import ClusterContrast
from resight.training.objectives.cosine_contrast import CosineContrast
from resight.training.objectives.cross_modal import CrossModalContrast
from resight.training.objectives.identity_triplet import IdentityTriplet
from resight.training.objectives.rotation import Rotation
from resight.training.objectives.self_labelling import SelfLabelling
from resight.training.objectives.text import TextMatching

_BUILT_IN: dict[str, type[Objective]] = {
    "cosine-contrast": CosineContrast,
    "identity-triplet": IdentityTriplet,
    "rotation": Rotation,
    "cluster-contrast": ClusterContrast,
    "cross-modal-contrast": CrossModalContrast,
    "self-labelling": SelfLabelling,
    "text-matching": TextMatching,
}


def find_objective(name: str) -> type[Objective]:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if ":" not in name:
        raise InputError(f"No objective {name!r}. Give module:Class, or one of: {', '.join(_BUILT_IN)}.")
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Could not import the objective {name!r}: {error}. Is it on PYTHONPATH?") from error
    if not (isinstance(found, type) and issubclass(found, Objective)):
        raise InputError(f"{name} is not a subclass of resight.Objective.")
    return found
