"""What config.json and generation_config.json say of a model. Whatever would need other arithmetic is refused."""

import math
from dataclasses import dataclass
from pathlib import Path

from settings import Settings

LLAMA3_KEYS = {"low_freq_factor", "high_freq_factor", "original_max_position_embeddings"}
ROPE_KEYS = {"rope_type", "type", "rope_theta", "factor", "partial_rotary_factor", *LLAMA3_KEYS}
WIDEST_HEAD = 128


@dataclass(frozen=True)
class Config:
    vocabulary: int
    hidden: int
    inner: int
    layers: int
    heads: int
    kv_heads: int
    head_size: int
    context: int
    epsilon: float
    frequencies: list[float]  # The rotary angle of each pair of a head's features, per token.
    is_tied: bool
    has_head_norms: bool
    has_qkv_bias: bool
    has_output_bias: bool
    has_mlp_bias: bool
    end_tokens: frozenset[int]


def slowed_for_llama3(frequencies: list[float], rope: Settings) -> list[float]:
    """A pair that turned seldom in the original context is slowed by the whole factor, and one that turned often by
    none of it."""
    factor, original = rope.number("factor"), rope.count("original_max_position_embeddings")
    seldom, often = rope.number("low_freq_factor"), rope.number("high_freq_factor")
    if often <= seldom:
        raise rope.refuse("high_freq_factor", "must be above low_freq_factor")

    def slowed(frequency: float) -> float:
        turns = original * frequency / math.tau
        kept = min(max((turns - seldom) / (often - seldom), 0), 1)
        return frequency * (kept + (1 - kept) / factor)

    return [slowed(frequency) for frequency in frequencies]


def rotary_frequencies(config: Settings, head_size: int) -> list[float]:
    config.choice("rope_interleaved", [False], False)
    # Transformers 5 gathers in rope_parameters what earlier versions kept in rope_scaling and beside it.
    parameters = config.section("rope_parameters")
    scaling = config.section("rope_scaling") or parameters
    rope = Settings(config.path, config.values | parameters | scaling)
    kind = rope.choice("rope_type" if "rope_type" in scaling else "type", ["default", "linear", "llama3"], "default")
    rope.choice("partial_rotary_factor", [1], 1)
    for key in sorted(scaling.keys() - ROPE_KEYS):
        raise rope.refuse(key, "is not a known setting of the rotary embedding")
    theta = rope.number("rope_theta", 10000)
    frequencies = [theta ** (-i / head_size) for i in range(0, head_size, 2)]
    if kind == "linear":
        return [frequency / rope.number("factor") for frequency in frequencies]
    return slowed_for_llama3(frequencies, rope) if kind == "llama3" else frequencies


def longest_context(config: Settings, family: str) -> int:
    """Until it is full, a sliding window changes nothing."""
    context = config.count("max_position_embeddings")
    slides = family == "mistral" or config.flag("use_sliding_window")
    if slides and config.values.get("sliding_window", True) is not None:
        return min(context, config.count("sliding_window", 4096))
    return context


def end_tokens_of(settings: Settings) -> frozenset[int]:
    value = settings.get("eos_token_id", [])
    tokens = value if isinstance(value, list) else [value]
    if any(type(token) is not int for token in tokens):
        raise settings.refuse("eos_token_id", "must be an integer or a list of them")
    return frozenset(tokens)


def read_config(folder: Path) -> Config:
    config = Settings.read(folder / "config.json")
    family = config.choice("model_type", ["llama", "mistral", "qwen2", "qwen3"])
    config.choice("hidden_act", ["silu", "swish"], "silu")
    if config.get("quantization_config") is not None:
        raise config.refuse("quantization_config", "quantised weights cannot be run")
    hidden, heads = config.count("hidden_size"), config.count("num_attention_heads")
    head_size = config.count("head_dim", 128 if family == "qwen3" else hidden // heads)
    if head_size % 2 != 0 or head_size > WIDEST_HEAD:
        raise config.refuse("head_dim", f"a head must have an even size up to {WIDEST_HEAD}, not {head_size}")
    has_attention_bias = family in ("llama", "qwen3") and config.flag("attention_bias")
    generation = Settings.read(folder / "generation_config.json", optional=True)
    return Config(
        vocabulary=config.count("vocab_size"),
        hidden=hidden,
        inner=config.count("intermediate_size"),
        layers=config.count("num_hidden_layers"),
        heads=heads,
        kv_heads=config.count("num_key_value_heads", heads),
        head_size=head_size,
        context=longest_context(config, family),
        epsilon=config.number("rms_norm_eps", 1e-6),
        frequencies=rotary_frequencies(config, head_size),
        is_tied=config.flag("tie_word_embeddings"),
        has_head_norms=family == "qwen3",
        has_qkv_bias=has_attention_bias or family == "qwen2",
        has_output_bias=has_attention_bias,
        has_mlp_bias=family == "llama" and config.flag("mlp_bias"),
        end_tokens=end_tokens_of(generation) or end_tokens_of(config),
    )
