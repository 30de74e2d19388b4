"""The tensors of a checkpoint, checked against its config and joined into the weights that weights.hpp names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import safetensors
from config import Config
from errors import ModelError
from settings import Settings

# NumPy knows bfloat16 only through ml_dtypes.
ELEMENT_TYPES = {"f32": np.float32, "bf16": ml_dtypes.bfloat16, "f16": np.float16}
EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"

Parts = dict[str, tuple[int, ...]]


def layout_of(config: Config) -> Iterator[tuple[str, Parts]]:
    """Each of our weights, with the names and shapes of the tensors that it stacks."""
    hidden, inner = config.hidden, config.inner
    queries, keys = config.heads * config.head_size, config.kv_heads * config.head_size

    def linear(name: str, outputs: dict[str, int], inputs: int, has_bias: bool) -> Iterator[tuple[str, Parts]]:
        yield name, {f"{part}_proj.weight": (size, inputs) for part, size in outputs.items()}
        if has_bias:
            yield f"{name}_bias", {f"{part}_proj.bias": (size,) for part, size in outputs.items()}

    yield "embedding", {EMBEDDING: (config.vocabulary, hidden)}
    for i in range(config.layers):
        layer = f"model.layers.{i}"
        attention, mlp = f"{layer}.self_attn", f"{layer}.mlp"
        qkv = {f"{attention}.q": queries, f"{attention}.k": keys, f"{attention}.v": keys}
        yield f"{i}.attention_norm", {f"{layer}.input_layernorm.weight": (hidden,)}
        yield from linear(f"{i}.qkv", qkv, hidden, config.has_qkv_bias)
        for norm in ("q_norm", "k_norm") if config.has_head_norms else ():
            yield f"{i}.{norm}", {f"{attention}.{norm}.weight": (config.head_size,)}
        yield from linear(f"{i}.output", {f"{attention}.o": hidden}, queries, config.has_output_bias)
        yield f"{i}.mlp_norm", {f"{layer}.post_attention_layernorm.weight": (hidden,)}
        yield from linear(f"{i}.gate_up", {f"{mlp}.gate": inner, f"{mlp}.up": inner}, hidden, config.has_mlp_bias)
        yield from linear(f"{i}.down", {f"{mlp}.down": hidden}, inner, config.has_mlp_bias)
    yield "final_norm", {"model.norm.weight": (hidden,)}
    if not config.is_tied:
        yield "head", {HEAD: (config.vocabulary, hidden)}


def files_of(folder: Path) -> list[Path]:
    whole, index_path = folder / "model.safetensors", folder / "model.safetensors.index.json"
    if whole.exists():
        return [whole]
    if not index_path.exists():
        raise ModelError(f"{folder} has neither {whole.name} nor {index_path.name}")
    index = Settings.read(index_path)
    names = index.section("weight_map").values()
    if not names or any(not isinstance(name, str) or Path(name).name != name for name in names):
        raise index.refuse("weight_map", "must give each tensor the name of a file in the same folder")
    return [folder / name for name in sorted(set(names))]


def open_file(path: Path) -> Any:
    if not path.is_file():
        raise ModelError(f"{path} is missing")
    try:
        return safetensors.safe_open(path, framework="numpy")
    except safetensors.SafetensorError as error:
        raise ModelError(f"{path} is cut short or corrupt: {error}") from error
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error}") from error


class Checkpoint:
    """Every name, shape and type is checked before any data is read."""

    def __init__(self, folder: Path, config: Config) -> None:
        self._folder, self._config = folder, config
        self._files = {path: open_file(path) for path in files_of(folder)}
        self._paths: dict[str, Path] = {}
        for path, file in self._files.items():
            for name in file.keys():
                if self._paths.setdefault(name, path) != path:
                    raise ModelError(f"{name} is in both {self._paths[name]} and {path}")
        # Old checkpoints store their rotary frequencies, and some a copy of a tied head.
        unused = {name for name in self._paths if name != HEAD and not name.endswith(".rotary_emb.inv_freq")}
        types = set()
        for _, parts in layout_of(config):
            types |= {self._check(name, shape) for name, shape in parts.items()}
            unused -= parts.keys()
        if unused:
            name = min(unused)
            raise ModelError(f"{self._paths[name]} has a tensor {name}, for which config.json has no place")
        self.element_type: str = types.pop() if len(types) == 1 else "f32"

    def weights(self, element_type: str) -> Iterator[tuple[str, np.ndarray]]:
        """One at a time, so that the host never holds a copy of the whole model."""
        if self._config.is_tied and HEAD in self._paths:
            self._check(HEAD, (self._config.vocabulary, self._config.hidden))
            if not np.array_equal(self._read(HEAD, element_type), self._read(EMBEDDING, element_type)):
                raise ModelError(f"{self._folder}: config.json ties {HEAD} to the embedding, but they differ")
        for name, parts in layout_of(self._config):
            arrays = [self._read(part, element_type) for part in parts]
            yield name, arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def _check(self, name: str, shape: tuple[int, ...]) -> str:
        """Gives the tensor's element type."""
        if name not in self._paths:
            raise ModelError(f"{self._folder} lacks the tensor {name}")
        path = self._paths[name]
        header = self._files[path].get_slice(name)
        if tuple(header.get_shape()) != shape:
            raise ModelError(f"{path}: {name} has shape {header.get_shape()}, and config.json implies {list(shape)}")
        element_type: str = header.get_dtype().lower()
        if element_type not in ELEMENT_TYPES:
            raise ModelError(f"{path}: {name} holds {element_type}, and only f32, bf16 and f16 can be run")
        return element_type

    def _read(self, name: str, element_type: str) -> np.ndarray:
        path = self._paths[name]
        stored = self._files[path].get_tensor(name)
        with np.errstate(over="ignore", invalid="ignore"):
            converted: np.ndarray = stored.astype(ELEMENT_TYPES[element_type], copy=False)
            if np.isfinite(converted).all():
                return converted
            if np.isfinite(stored).all():
                raise ModelError(f"{path}: {name} has values too large for {element_type}")
        raise ModelError(f"{path} is corrupt: {name} holds a NaN or an infinity")
