"""Downloads a model from Hugging Face, converts it to 8-bit GGUF for llama.cpp, and prints the file's path.

conda-forge's llama.cpp comes without its converter. This one knows Qwen2, on which the CASS models are built, and the
plain Llama of SmolLM2. It reads only safetensors and JSON, so it runs none of a model's code.
"""

import argparse
import fcntl
import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import huggingface_hub
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from huggingface_hub.errors import HFValidationError

Json = dict[str, Any]

ARCHITECTURES = {"qwen2": gguf.MODEL_ARCH.QWEN2, "llama": gguf.MODEL_ARCH.LLAMA}
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", "model*.safetensors"]
OTHER_WAY = "convert it with llama.cpp's convert_hf_to_gguf.py, and give scripts/serve-model the .gguf file"


class ModelError(Exception):
    """A model that cannot be had or converted. The message is for the user."""


def say(message: str) -> None:
    print(f"safetile: {message}", file=sys.stderr)


def read_json(path: Path) -> Json:
    return json.loads(path.read_text(encoding="utf-8"))


def rope_settings(config: Json) -> Json:
    """Transformers 5 gathers what earlier versions kept in two places."""
    return {"rope_theta": config.get("rope_theta", 10000), **(config.get("rope_scaling") or {})} | (
        config.get("rope_parameters") or {}
    )


def check_supported(config: Json) -> None:
    if config.get("model_type") not in ARCHITECTURES:
        raise ModelError(f"its type is {config.get('model_type')}, and only qwen2 and llama are known; {OTHER_WAY}")
    rope = rope_settings(config)
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise ModelError(f"it scales its positions; {OTHER_WAY}")
    if "quantization_config" in config:
        raise ModelError(f"it is quantised already; {OTHER_WAY}")


def download(name: str) -> Path:
    """Finished files stay in Hugging Face's cache, so a second try fetches only the rest."""
    try:
        # This is small, and may show that the weights would be of no use.
        check_supported(read_json(Path(huggingface_hub.hf_hub_download(name, "config.json"))))
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=FILES, ignore_patterns=["*/*"]))
    except HFValidationError as error:
        raise ModelError("it is no folder, no file, and no name of the form OWNER/MODEL") from error
    except ModelError:
        raise
    except Exception as error:  # The hub lets its HTTP library's errors through.
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        if response is not None and response.status_code in (401, 403, 404):
            raise ModelError(
                f"the hub answered {response.status_code}: check the name, set HF_TOKEN if the model is gated, "
                "or name another model"
            ) from error
        raise ModelError(f"the download failed, and goes on if you run this again: {error}") from error


def add_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(rope_settings(config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def word_splitter(config: Json, tokenizer: Json) -> str:
    """llama.cpp's name for the way in which text is cut into words."""
    if config["model_type"] == "qwen2":
        return "qwen2"
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if [step["type"] for step in steps] == ["Digits", "ByteLevel"]:
        return "smollm"
    raise ModelError(f"its tokenizer is of an unknown kind; {OTHER_WAY}")


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(word_splitter(config, tokenizer))
    # The embedding may have more rows than there are tokens.
    tokens = [(f"[PAD{index}]", gguf.TokenType.UNUSED) for index in range(config["vocab_size"])]
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index] = (text, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        is_control = added["special"] or added["content"].startswith("<|")
        tokens[added["id"]] = (added["content"], gguf.TokenType.CONTROL if is_control else gguf.TokenType.USER_DEFINED)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def read_floats(tensor: LocalTensor) -> np.ndarray:
    raw = tensor.mmap_bytes()
    if tensor.dtype == "BF16":
        return (raw.view("<u2").astype(np.uint32) << 16).view(np.float32).reshape(tensor.shape)
    if tensor.dtype in ("F16", "F32"):
        return raw.view("<f2" if tensor.dtype == "F16" else "<f4").astype(np.float32).reshape(tensor.shape)
    raise ModelError(f"it has weights of type {tensor.dtype}; {OTHER_WAY}")


def interleave_halves(rows: np.ndarray, heads: int) -> np.ndarray:
    """Transformers rotates a head's row i with row i + half, and llama.cpp's Llama rotates neighbours."""
    return rows.reshape(heads, 2, -1, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)


def weights(folder: Path, config: Json) -> Iterator[tuple[str, np.ndarray]]:
    files = sorted(folder.glob("model*.safetensors"))
    if not files:
        raise ModelError(f"it has no model*.safetensors; {OTHER_WAY}")
    names = gguf.get_tensor_name_map(ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])
    heads = config["num_attention_heads"]
    rotated = {"attn_q": heads, "attn_k": config.get("num_key_value_heads") or heads}
    for file in files:
        with SafetensorsLocal(file) as tensors:
            for name, tensor in tensors.items():
                if name.endswith(".inv_freq"):
                    continue
                new_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
                if new_name is None:
                    raise ModelError(f"its tensor {name} is unknown; {OTHER_WAY}")
                values = read_floats(tensor)
                role = new_name.split(".")[-2]
                if config["model_type"] == "llama" and role in rotated:
                    values = interleave_halves(values, rotated[role])
                yield new_name, values


def convert(folder: Path, output: Path) -> None:
    config = read_json(folder / "config.json")
    check_supported(config)
    writer = gguf.GGUFWriter(output, config["model_type"])
    add_shape(writer, config)
    add_vocabulary(writer, folder, config)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    block, _ = gguf.GGML_QUANT_SIZES[eight_bits]
    for name, values in weights(folder, config):
        if values.ndim == 2 and values.shape[1] % block == 0:
            writer.add_tensor(name, gguf.quantize(values, eight_bits), raw_dtype=eight_bits)
        else:
            writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def converted_name(model: str) -> str:
    """A folder's files may change, so their sizes and dates are part of the name."""
    folder = Path(model)
    if not folder.is_dir():
        return model.replace("/", "--")
    files = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(folder.iterdir())]
    return f"{folder.name}-{hashlib.sha256(repr(files).encode()).hexdigest()[:12]}"


def prepare(model: str, models: Path) -> Path:
    output = models / f"{converted_name(model)}.gguf"
    if output.exists():
        return output
    models.mkdir(parents=True, exist_ok=True)
    with (models / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if output.exists():
            return output
        folder = Path(model) if Path(model).is_dir() else download(model)
        say(f"converting {model} to {output}")
        partial = output.with_suffix(".partial")
        try:
            convert(folder, partial)
            partial.replace(output)
        finally:
            partial.unlink(missing_ok=True)
    return output


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on Hugging Face, or a folder")
    parser.add_argument("models", type=Path, help="the folder of converted models")
    arguments = parser.parse_args()
    try:
        print(prepare(arguments.model, arguments.models))
    except (ModelError, OSError) as error:
        say(f"cannot serve {arguments.model}: {error}")
        return 1
    except (LookupError, ValueError) as error:
        say(f"cannot serve {arguments.model}: its files are damaged or incomplete ({error!r})")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
