"""What `--model` names: a model folder or a published model."""

from dataclasses import dataclass
from pathlib import Path

from torch import nn

from resight.errors import InputError
from resight.models.backbones import GEM_POWER, JointBackbone, TokenBackbone
from resight.models.card import CARD, Architecture, ModelCard, read_card
from resight.models.clip_family import read_family_card
from resight.models.exports import is_export
from resight.models.folder import load_folder
from resight.models.network import Network
from resight.models.pretrained import ALIASES, Pretrained, create_timm_model, find_pretrained
from resight.models.repositories import Repository, names_repository
from resight.models.tower_loading import load_towers


@dataclass(frozen=True)
class ModelSource:
    card: ModelCard
    weights: Path | Pretrained | Repository  # a model folder, a timm model, or one of the CLIP family

    def load(self) -> Network:
        """The model as it is."""
        if isinstance(self.weights, Path):
            return load_folder(self.weights, self.card)
        return self.adapt(self.card.architecture)

    def adapt(self, architecture: Architecture, smooth_positions: bool = True) -> Network:
        """A new network of another size or with other parts, on this model's backbone weights."""
        if isinstance(self.weights, Pretrained):
            return Network(architecture, create_timm_model(architecture, self.weights), smooth_positions)
        if isinstance(self.weights, Repository):
            return Network(architecture, load_towers(self.weights, architecture), smooth_positions)
        start = self.load()
        if isinstance(start.backbone, TokenBackbone):
            parts = start.backbone.towers if isinstance(start.backbone, JointBackbone) else start.vit.model
            network = Network(architecture, parts, smooth_positions)
            if len(start.vit.stems) == len(network.vit.stems):
                network.vit.other_stems.load_state_dict(start.vit.other_stems.state_dict())
        else:
            network = Network(architecture, self._rebuilt(start.backbone.model, architecture))
        if start.width == network.width:
            network.necks[0].load_state_dict(start.necks[0].state_dict())
        return network

    def _rebuilt(self, trained: nn.Module, architecture: Architecture) -> nn.Module:
        model = create_timm_model(architecture, None)
        weights = {name: tensor for name, tensor in trained.state_dict().items() if name != GEM_POWER}
        try:
            model.load_state_dict(weights)
        except RuntimeError as error:
            size = list(self.card.architecture.size)
            raise InputError(f"{self.weights} only trains on at its own size: --set size={size}") from error
        return model


def find_model(name: str | Path) -> ModelSource:
    # `default` is always the default model, even beside a folder of that name; ./default is the folder.
    if name != "default":
        path = Path(name)
        if is_export(name):
            raise InputError(
                f"{name} is an export, which can only embed. Give the model that it was exported from."
            )
        if (path / CARD).is_file():
            return ModelSource(read_card(path), path)
        if path.is_file():
            raise InputError(
                f"{path} is a file, and a model is a folder with {CARD}. Pickled objects are never loaded."
            )
        if path.is_dir() and not (path / "config.json").is_file():
            raise InputError(
                f"{path} holds no {CARD}. If its training was interrupted, run the same command again."
            )
    repository = Repository(str(name))
    if name not in ALIASES and names_repository(str(name)) and (card := read_family_card(repository)):
        return ModelSource(card, repository)
    pretrained = find_pretrained(str(name))
    return ModelSource(pretrained.card, pretrained)
