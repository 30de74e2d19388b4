"""Tiny checkpoints with random weights, as transformers would save them."""

import json
import os
import shutil
import tempfile
import unittest
from functools import cache
from pathlib import Path

import numpy as np
import tokenizers
from config import read_config
from engine import Engine
from generate import load
from safetensors.numpy import save_file

LIBRARY = Path(os.environ["SAFETILE_LLM_LIBRARY"])

# No size is a multiple of a tile. The scaling's three bands each hold some of the frequencies.
LLAMA = {
    "model_type": "llama",
    "vocab_size": 2100,
    "hidden_size": 72,
    "intermediate_size": 136,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "num_key_value_heads": 1,
    "max_position_embeddings": 640,
    "rms_norm_eps": 1e-2,
    "attention_bias": True,
    "mlp_bias": True,
    "eos_token_id": 2,
    "rope_theta": 500.0,
    "rope_scaling": {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    },
}
QWEN3 = {
    "model_type": "qwen3",
    "vocab_size": 304,
    "hidden_size": 40,
    "intermediate_size": 2312,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 80,
    "max_position_embeddings": 640,
    "rms_norm_eps": 1e-6,
    "tie_word_embeddings": True,
    "eos_token_id": 2,
    "rope_parameters": {"rope_type": "default", "rope_theta": 1e6},
}
PLAIN = {**LLAMA, "attention_bias": False, "mlp_bias": False, "rope_scaling": None}
QWEN2 = {**PLAIN, "model_type": "qwen2", "rope_scaling": {"type": "linear", "factor": 4.0}}
MISTRAL = {**PLAIN, "model_type": "mistral", "sliding_window": 48}


def random_tensors(config, dtype=np.float32):
    random = np.random.default_rng(0)
    hidden, inner, heads = config["hidden_size"], config["intermediate_size"], config["num_attention_heads"]
    size = config.get("head_dim", hidden // heads)
    tensors = {}

    def linear(name, outputs, inputs, has_bias=False):
        tensors[f"{name}.weight"] = random.normal(0, inputs**-0.5, (outputs, inputs))
        if has_bias:
            tensors[f"{name}.bias"] = random.normal(0, 0.3, outputs)

    def norm(name, length):
        tensors[f"{name}.weight"] = random.uniform(0.5, 1.5, length)

    linear("model.embed_tokens", config["vocab_size"], hidden)
    for i in range(config["num_hidden_layers"]):
        layer = f"model.layers.{i}"
        has_bias = config.get("attention_bias") or config["model_type"] == "qwen2"
        for part, count in ("q", heads), ("k", config["num_key_value_heads"]), ("v", config["num_key_value_heads"]):
            linear(f"{layer}.self_attn.{part}_proj", count * size, hidden, has_bias)
        linear(f"{layer}.self_attn.o_proj", hidden, heads * size, config.get("attention_bias"))
        linear(f"{layer}.mlp.gate_proj", inner, hidden, config.get("mlp_bias"))
        linear(f"{layer}.mlp.up_proj", inner, hidden, config.get("mlp_bias"))
        linear(f"{layer}.mlp.down_proj", hidden, inner, config.get("mlp_bias"))
        norm(f"{layer}.input_layernorm", hidden)
        norm(f"{layer}.post_attention_layernorm", hidden)
        if config["model_type"] == "qwen3":
            norm(f"{layer}.self_attn.q_norm", size)
            norm(f"{layer}.self_attn.k_norm", size)
    norm("model.norm", hidden)
    if not config.get("tie_word_embeddings"):
        linear("lm_head", config["vocab_size"], hidden)
    return {name: tensor.astype(dtype) for name, tensor in tensors.items()}


def random_prompt(config, length):
    return np.random.default_rng(length).integers(3, config["vocab_size"], length).tolist()


def write_json(path, values):
    path.write_text(json.dumps(values))


def write_tensors(folder, tensors, shards):
    if shards == 1:
        return save_file(tensors, folder / "model.safetensors")
    files = {name: f"model-{i % shards + 1:05}-of-{shards:05}.safetensors" for i, name in enumerate(tensors)}
    for file in set(files.values()):
        save_file({name: tensors[name] for name in tensors if files[name] == file}, folder / file)
    write_json(folder / "model.safetensors.index.json", {"metadata": {}, "weight_map": files})


def write_tokenizer(folder, vocabulary):
    """Token 7 is the word t7, and token 1 starts every text."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"t{i}": i for i in range(vocabulary)}, "t0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing("t1 $A", special_tokens=[("t1", 1)])
    tokenizer.enable_truncation(4)
    tokenizer.save(str(folder / "tokenizer.json"))
    template = (
        "{{ bos_token }} {% for each in messages %}{{ 't4' if each.role == 'user' else 't3' }} {{ each.content }} "
        "{% endfor %}{% if add_generation_prompt %}t5{% endif %}"
    )
    write_json(folder / "tokenizer_config.json", {"bos_token": {"content": "t1"}, "chat_template": template})


@cache
def engine():
    return Engine(LIBRARY)


def load_model(folder, element_type=None):
    return load(engine(), folder, read_config(folder), element_type)


class CheckpointTest(unittest.TestCase):
    def write(self, config, tensors=None, shards=1):
        folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, folder)
        write_json(folder / "config.json", config)
        write_tensors(folder, tensors or random_tensors(config), shards)
        write_tokenizer(folder, config["vocab_size"])
        return folder
