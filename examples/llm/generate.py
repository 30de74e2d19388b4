"""Generates text with a Llama-family or Qwen3 checkpoint. The text goes to stdout, and all else to stderr."""

import argparse
import dataclasses
import math
import secrets
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from checkpoint import ELEMENT_TYPES, Checkpoint
from config import Config, read_config
from engine import Engine, Model, Tensors
from errors import ModelError
from text import Text

FILES = ["*config.json", "tokenizer.json", "chat_template.jinja", "model*.safetensors", "model.safetensors.index.json"]


def say(message: str) -> None:
    print(f"llm: {message}", file=sys.stderr)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/llm", description=__doc__)
    parser.add_argument("model", help="a folder, or a name on Hugging Face such as HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("prompt", help="- reads it from stdin")
    parser.add_argument("--max-tokens", type=int, default=256, metavar="N", help="the most to generate (default: 256)")
    parser.add_argument("--temperature", type=float, default=0, metavar="T", help="by default 0: the likeliest token")
    parser.add_argument("--seed", type=int, default=secrets.randbits(64), metavar="N", help="by default a random one")
    parser.add_argument("--dtype", choices=ELEMENT_TYPES, help="of the weights and cache; by default the checkpoint's")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--system", metavar="TEXT", help="a system message for the chat template")
    form.add_argument("--plain", action="store_true", help="continue the prompt as it is, with no chat template")
    parser.add_argument("--ids", action="store_true", help="print the numbers of the tokens in place of their text")
    parser.add_argument("--library", type=Path, required=True, help="libsafetile_llm.so, which scripts/llm passes")
    arguments = parser.parse_args()
    if arguments.max_tokens < 1:
        parser.error("--max-tokens must be 1 or more")
    if not 0 <= arguments.temperature < math.inf:
        parser.error("--temperature must be finite, and 0 or more")
    if not 0 <= arguments.seed < 2**64:
        parser.error("--seed must be from 0 to 2^64 - 1")
    return arguments


def find_folder(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    if Path(model).exists() or model.startswith((".", "/")):
        raise ModelError(f"{model} is not a folder")
    import huggingface_hub  # Slow to import, and a folder does not need it.

    try:
        return Path(huggingface_hub.snapshot_download(model, allow_patterns=FILES))
    except Exception as error:  # Its own errors share no base with those of its HTTP client.
        raise ModelError(f"{model} is not a folder, and cannot be had from Hugging Face: {error}") from error


def read_prompt(arguments: argparse.Namespace, text: Text) -> list[int]:
    try:
        prompt = sys.stdin.buffer.read().decode() if arguments.prompt == "-" else arguments.prompt
        (prompt + (arguments.system or "")).encode()
    except UnicodeError as error:
        raise ModelError("the prompt is not valid UTF-8") from error
    if not prompt:
        raise ModelError("the prompt is empty")
    return text.encode(prompt) if arguments.plain else text.encode_chat(prompt, arguments.system)


def load(engine: Engine, folder: Path, config: Config, element_type: str | None = None) -> Model:
    checkpoint = Checkpoint(folder, config)
    element_type = element_type or checkpoint.element_type
    tensors = Tensors(engine, element_type)
    for name, array in checkpoint.weights(element_type):
        tensors.add(name, array)
    return Model(tensors, config)


def generate(arguments: argparse.Namespace) -> None:
    folder = find_folder(arguments.model)
    config, text = read_config(folder), Text(folder)
    prompt = read_prompt(arguments, text)
    most = min(arguments.max_tokens, config.context - len(prompt))
    if most < 1:
        raise ModelError(f"the prompt has {len(prompt)} tokens, and this model takes at most {config.context - 1}")
    engine = Engine(arguments.library)
    model = load(engine, folder, dataclasses.replace(config, context=len(prompt) + most), arguments.dtype)

    started = time.perf_counter()
    model.start(prompt, arguments.temperature, arguments.seed)
    prefilled = time.perf_counter()
    made: list[int] = []

    def tokens() -> Iterator[int]:
        for token in model.continuation(most):
            made.append(token)
            if arguments.ids or token not in config.end_tokens:
                yield token

    after = prompt if arguments.plain else []
    for piece in (f"{token} " for token in tokens()) if arguments.ids else text.decode(tokens(), after):
        print(piece, end="", flush=True)
    print()
    rate = len(made) / (time.perf_counter() - prefilled)
    if made[-1] not in config.end_tokens:
        say("stopped at --max-tokens" if most == arguments.max_tokens else "stopped at the end of the model's context")
    say(
        f"on {engine.device()}, read {len(prompt)} tokens in {prefilled - started:.2f} s, "
        f"and made {len(made)} at {rate:.1f} a second"
    )


if __name__ == "__main__":
    # End quietly, as other programs do, on Ctrl-C or a closed pipe.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        generate(parse_arguments())
    except ModelError as error:
        say(str(error))
        sys.exit(1)
