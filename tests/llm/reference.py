"""The model in float64, on a whole sequence at once. It shares nothing with examples/llm."""

import numpy as np


def wavelengths(config, size):
    rope = config.get("rope_parameters") or {"rope_theta": config["rope_theta"], **(config["rope_scaling"] or {})}
    lengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(size // 2) / (size // 2))
    if rope.get("rope_type") != "llama3":
        return lengths * rope.get("factor", 1)
    band = [rope["low_freq_factor"], rope["high_freq_factor"]]
    return lengths / np.interp(rope["original_max_position_embeddings"] / lengths, band, [1 / rope["factor"], 1])


def logits_of(config, tensors, tokens):
    """A row for each token."""
    weights = {name: tensor.astype(np.float64) for name, tensor in tensors.items()}
    count, heads = len(tokens), config["num_attention_heads"]
    size = config.get("head_dim", config["hidden_size"] // heads)
    phases = np.exp(2j * np.pi * np.arange(count)[:, None] / wavelengths(config, size))

    def linear(name, x):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def norm(name, x):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weights[f"{name}.weight"]

    def heads_of(name, x):
        x = linear(f"{name}_proj", x).reshape(count, -1, size).swapaxes(0, 1)
        return (norm(f"{name}_norm", x) if f"{name}_norm.weight" in weights else x).repeat(heads // len(x), 0)

    def turned(x):
        return (x[..., : size // 2] + 1j * x[..., size // 2 :]) * phases

    x = weights["model.embed_tokens.weight"][tokens]
    for i in range(config["num_hidden_layers"]):
        layer = f"model.layers.{i}"
        q, k, v = (heads_of(f"{layer}.self_attn.{part}", norm(f"{layer}.input_layernorm", x)) for part in "qkv")
        shares = np.tril(np.exp((turned(q) @ turned(k).conj().mT).real / np.sqrt(size)))
        attended = shares @ v / shares.sum(-1, keepdims=True)
        x = x + linear(f"{layer}.self_attn.o_proj", attended.swapaxes(0, 1).reshape(count, -1))
        normed = norm(f"{layer}.post_attention_layernorm", x)
        gate, up = linear(f"{layer}.mlp.gate_proj", normed), linear(f"{layer}.mlp.up_proj", normed)
        x = x + linear(f"{layer}.mlp.down_proj", gate / (1 + np.exp(-gate)) * up)
    return linear("model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head", norm("model.norm", x))
