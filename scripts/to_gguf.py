"""Download a SmolLM2-Instruct model and convert it to a Q8_0 GGUF file, without torch.

conda-forge's llama.cpp ships no converter. Usage: python to_gguf.py MODEL_NAME OUT.gguf
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 type)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

Q8 = gguf.GGMLQuantizationType.Q8_0
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def interleave_rotary(weight: np.ndarray, heads: int) -> np.ndarray:
    """Reorder each head's rows from two halves to adjacent pairs, as GGUF expects."""
    size = weight.shape[0] // heads
    pairs = np.stack([np.arange(size // 2), np.arange(size // 2, size)], axis=1).ravel()
    return weight[np.concatenate([head * size + pairs for head in range(heads)])]


def convert(source: Path, target: Path) -> None:
    config, tokenizer, chat = (
        json.loads((source / f"{name}.json").read_text(encoding="utf-8"))
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    out = gguf.GGUFWriter(target, "llama")
    out.add_name(source.name)
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads)
    out.add_head_count_kv(kv_heads)
    out.add_rope_freq_base(config["rope_theta"])
    out.add_rope_dimension_count(config["hidden_size"] // heads)
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)

    vocab: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(vocab, key=vocab.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    out.add_token_merges(tokenizer["model"]["merges"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in load_file(source / "model.safetensors").items():
        weight = stored.astype(np.float32)
        if "q_proj" in name:
            weight = interleave_rotary(weight, heads)
        elif "k_proj" in name:
            weight = interleave_rotary(weight, kv_heads)
        new_name = names.get_name(name, try_suffixes=(".weight",))
        if new_name is None:
            raise ValueError(f"unknown tensor: {name}")
        if weight.ndim == 2:
            out.add_tensor(new_name, gguf.quantize(weight, Q8), raw_dtype=Q8)
        else:
            out.add_tensor(new_name, weight)

    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, Path(sys.argv[1]).name)
        for file in FILES:
            hf_hub_download(sys.argv[1], file, local_dir=folder)
        convert(folder, Path(sys.argv[2]))
