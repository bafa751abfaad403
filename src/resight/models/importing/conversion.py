"""A published method's tensors to a Resight network that gives the same vectors."""

import re
from typing import Any

from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor

from resight.models.card import Architecture
from resight.models.folder import check_tensors
from resight.models.importing import side_embedding
from resight.models.importing.layouts import BOT, TRANSREID, VISIBLE_INFRARED, Layout, any_starts
from resight.models.importing.settings import Choices
from resight.models.importing.vit import describe_vit, in_timm_form
from resight.models.network import Network
from resight.models.pretrained import create_timm_model

_STATISTICS = {"imagenet": (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD), "half": ((0.5,) * 3, (0.5,) * 3)}
_PERSON_SHIFT, _VEHICLE_SHIFT = 5, 8


def convert(tensors: dict[str, Tensor], layout: Layout, choices: Choices) -> Network:
    """The network with every tensor that it uses loaded, or an InputError."""
    fields, tensors = (_bot(choices), tensors) if layout is BOT else _transformer(tensors, layout, choices)
    fields["mean"], fields["std"] = _STATISTICS[choices.settle("statistics", layout.statistics)]
    if layout.embedding:
        fields["embedding"] = choices.settle("embedding", layout.embedding)
    dropped = choices.get("drop") or ()
    choices.refuse_unused()
    architecture = Architecture(**fields)
    network = Network(architecture, create_timm_model(architecture, None))
    _load(network, tensors, layout, dropped)
    return network


def _bot(choices: Choices) -> dict[str, Any]:
    return {
        "backbone": "resnet50",
        "size": choices.settle("size", (256, 128)),
        "last_stride": choices.settle("last_stride", 1),
        "stem_relu": False,  # BoT's network has none, and its weights were trained without it
    }


def _transformer(
    tensors: dict[str, Tensor], layout: Layout, choices: Choices
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    fields = describe_vit(tensors, layout.prefix, choices)
    arguments = fields["backbone_arguments"]
    tensors = {name: in_timm_form(name, tensor, arguments) for name, tensor in tensors.items()}
    if layout is VISIBLE_INFRARED:
        fields |= {"modalities": ("visible", "infrared"), "views": "mirrored"}
    if layout is TRANSREID:
        vehicles = fields["size"][0] == fields["size"][1]
        if any_starts(r"b[12]\.|bottleneck_[1-4]\.", tensors):
            shift, subjects = (_VEHICLE_SHIFT, "vehicles") if vehicles else (_PERSON_SHIFT, "persons")
            reason = f"as published for {subjects}, going by the input's shape"
            fields["jigsaw_shift"] = choices.settle("jigsaw_shift", shift, reason)
        if side_embedding.NAME in tensors:
            side_fields, tensors[side_embedding.NAME] = side_embedding.describe_side_embedding(
                tensors[side_embedding.NAME], arguments["embed_dim"], vehicles, choices
            )
            fields |= side_fields
    return fields, tensors


def _load(network: Network, tensors: dict[str, Tensor], layout: Layout, dropped: tuple[str, ...]) -> None:
    """Check under the file's own names, so that a message names what the user can look up."""
    renames = {
        "backbone.other_stems.0.": "base.patch_embed2.",
        "backbone.model.": layout.prefix,
        "side_embedding": side_embedding.NAME,
        "jigsaw.": "b2.",
        "necks.0.": "bottleneck.",
        "necks.": "bottleneck_",
    }
    if layout.branched or network.jigsaw is not None:
        # `b1` is the trained last block and norm; the backbone's own are untrained leftovers.
        last = f"blocks.{len(network.vit.model.blocks) - 1}."
        renames = {f"backbone.model.{last}": "b1.0.", "backbone.model.norm.": "b1.1."} | renames
        dropped = (*dropped, f"base.{last}", "base.norm.")
    state = network.state_dict()
    sources = {
        own: next(new + own.removeprefix(old) for old, new in renames.items() if own.startswith(old))
        for own in state
        if not own.endswith(".num_batches_tracked") and (layout.embedding or not own.startswith("necks."))
    }
    wanted = {source: state[own] for own, source in sources.items()}
    unused = re.compile(rf"{layout.unused}|.*\.num_batches_tracked$")
    found = {
        name: tensor
        for name, tensor in tensors.items()
        if name in wanted or not (unused.match(name) or name.startswith(dropped))
    }
    check_tensors(wanted, found, f"The checkpoint does not fit {layout.title}")
    network.load_state_dict(state | {own: found[source] for own, source in sources.items()})
