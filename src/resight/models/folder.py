"""The model folder: `model.safetensors`, a versioned `model.json` and, for text, `tokenizer.json`."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from resight.errors import InputError
from resight.files import replacing, write_text
from resight.models.backbones import JointBackbone
from resight.models.card import CARD, Architecture, ModelCard
from resight.models.clip_family import FAMILIES
from resight.models.network import Network
from resight.models.pretrained import create_timm_model
from resight.models.towers import Towers, hollow_towers
from resight.models.words import TOKENIZER, Words

WEIGHTS = "model.safetensors"


def save_folder(folder: Path, network: Network, card: ModelCard) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in network.state_dict().items()}
    with replacing(folder / WEIGHTS) as scratch:
        scratch.write_bytes(save(tensors))
    if isinstance(network.backbone, JointBackbone):
        write_text(folder / TOKENIZER, network.backbone.text.words.to_json())
    write_text(folder / CARD, card.model_dump_json(indent=2))  # last: it marks the folder as whole


def load_folder(folder: Path, card: ModelCard) -> Network:
    path = folder / WEIGHTS
    try:
        tensors = load_file(path)
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path} is missing or not a whole safetensors file: {error}") from error
    network = Network(card.architecture, _unfilled(folder, card.architecture))
    check_tensors(network.state_dict(), tensors, f"{path} does not fit its {CARD}")
    network.load_state_dict(tensors)
    return network


def _unfilled(folder: Path, architecture: Architecture) -> nn.Module | Towers:
    if architecture.backbone not in FAMILIES:
        return create_timm_model(architecture, None)
    towers = hollow_towers(architecture)
    towers.pictures.to_empty(device="cpu")
    if architecture.text:
        towers.projection.to_empty(device="cpu")
        towers.text.to_empty(device="cpu").words = Words.read(folder / TOKENIZER)
    return towers


def check_tensors(wanted: dict[str, Tensor], found: dict[str, Tensor], complaint: str) -> None:
    """Refuse missing, unexpected, misshapen and non-finite tensors, naming them after `complaint`."""
    faults = [f"{name} is missing" for name in wanted if name not in found]
    for name, tensor in found.items():
        if name not in wanted:
            faults.append(f"{name} is unexpected")
        elif tensor.shape != wanted[name].shape:
            faults.append(f"{name} has shape {list(tensor.shape)}, not {list(wanted[name].shape)}")
        elif not tensor.sum().isfinite():
            faults.append(f"{name} holds values that are not finite")
    if faults:
        more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
        raise InputError(f"{complaint}: {'; '.join(faults[:5])}{more}.")
