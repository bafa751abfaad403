"""Tiny CLIP-family models with random weights, saved by Transformers itself."""

import json

import torch

WORDS = [
    "a",
    "the",
    "animal",
    "dark",
    "pale",
    "red",
    "green",
    "blue",
    "yellow",
    "pink",
    "teal",
    "with",
    "tag",
]
LENGTH = 12
_STACK = {"hidden_size": 32, "intermediate_size": 72, "num_hidden_layers": 3, "num_attention_heads": 2}
PAD, END = len(WORDS), len(WORDS) + 2


def write_towers(folder, model_type):
    """Returns Transformers' own model."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    special = ["<pad>", "<unk>", "</s>"]
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS + special)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(special)
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", END)])
    text = {"vocab_size": END + 1, "max_position_embeddings": LENGTH}
    text |= {"bos_token_id": None, "eos_token_id": END, "pad_token_id": PAD}
    vision = {"patch_size": 8} | ({"num_patches": 16} if model_type == "siglip2" else {"image_size": 32})
    joint = {"projection_dim": 24} if model_type == "clip" else {}
    config = transformers.AutoConfig.for_model(
        model_type, text_config=_STACK | text, vision_config=_STACK | vision, **joint
    )
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config).eval()
    with torch.no_grad():
        for parameter in model.parameters():  # so that no bias is zero and no two norms are alike
            parameter += 0.03 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "<pad>"}))
    return model
