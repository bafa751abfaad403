"""How each method names its tensors, and how it was run at test time."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from resight.errors import InputError


@dataclass(frozen=True)
class Layout:
    title: str
    recipes: tuple[str, ...]  # that take such a file; the first is its own
    mark: str  # how a name starts that no later layout in LAYOUTS has
    prefix: str  # of the backbone's tensors
    statistics: Literal["imagenet", "half"]
    embedding: Literal["before_neck", "after_neck"] | None  # None: the file has no neck
    unused: str  # how the names start that play no part in an embedding
    branched: bool = False  # the trained last block is always `b1`


BOT = Layout(
    title="BoT",
    recipes=("bot",),
    mark=r"base\.layer1\.",
    prefix="base.",
    statistics="imagenet",
    embedding="after_neck",
    unused=r"classifier\.weight$",
)
VISIBLE_INFRARED = Layout(
    title="visible-infrared UntransReID",
    recipes=("untransreid-vi",),
    mark=r"base\.patch_embed2\.",
    prefix="base.",
    statistics="imagenet",
    embedding="after_neck",
    unused=r"(b2|base\.fc|base\.decoder_norm)\.",
    branched=True,
)
ROTTRANS = Layout(
    title="RotTrans",
    recipes=("rottrans",),
    mark=r"b2_[1-4]\.",
    prefix="base.",
    statistics="half",
    embedding="after_neck",
    unused=r"(b2(_[1-5])?|base\.fc|bottleneck_[1-6a]|classifier(_[1-6a])?)\.",
    branched=True,
)
TRANSREID = Layout(
    title="supervised TransReID",
    recipes=("transreid", "transreid-ssl"),
    mark=r"base\.blocks\.",
    prefix="base.",
    statistics="half",
    embedding="before_neck",
    unused=r"base\.fc\.|classifier(_[1-4])?\.weight$",
)
UNTRANSREID = Layout(
    title="single-modal UntransReID",
    recipes=("untransreid",),
    mark=r"mask_token$|bottleneck\.",
    prefix="",
    statistics="half",
    embedding="after_neck",
    unused=r"mask_token$",
)
PRETRAINING = Layout(
    title="TransReID-SSL pretraining",
    recipes=("transreid-ssl", "untransreid", "untransreid-vi", "cluster-contrast"),
    mark=r"blocks\.",
    prefix="",
    statistics="imagenet",  # what it was pretrained with, though its authors fine-tune it with 0.5
    embedding=None,
    unused=r"head\.",
)
LAYOUTS = (BOT, VISIBLE_INFRARED, ROTTRANS, TRANSREID, UNTRANSREID, PRETRAINING)
RECIPES = sorted({recipe for layout in LAYOUTS for recipe in layout.recipes})


def any_starts(pattern: str, names: Collection[str]) -> bool:
    return any(re.match(pattern, name) for name in names)


def find_layout(names: Collection[str], recipe: str) -> Layout:
    """The layout that these tensors have. Another method's would load in part, and embed wrongly."""
    layout = next((layout for layout in LAYOUTS if any_starts(layout.mark, names)), None)
    if layout is None:
        first = ", ".join(list(names)[:3]) or "none"
        raise InputError(f"The checkpoint's tensors ({first} …) are not named as {recipe} names them.")
    if recipe not in layout.recipes:
        raise InputError(
            f"The checkpoint's tensors are those of {layout.title}, not of {recipe}. "
            f"Use --recipe {layout.recipes[0]}."
        )
    return layout
