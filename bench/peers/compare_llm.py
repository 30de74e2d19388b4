"""Races a decode step of examples/llm, at Qwen3-4B's shape, against PyTorch in a CUDA graph and against a copy."""

import argparse
import math
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from ctypes import c_char_p, c_void_p
from pathlib import Path

import torch
from cases import Operand
from library import Library, Tensor
from timing import Side, race
from torch_llm import CapturedStep, TorchModel

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples" / "llm"))
from config import Config
from engine import Engine, Model, Tensors

PROMPT_TOKENS, ROUNDS, GOAL = 1024, 15, 0.72
COPY_BYTES = 2**30
# Rounding to bf16 in each of 36 layers adds up to about 2e-2.
TOLERANCE = 5e-2
QWEN3_4B = Config(
    vocabulary=151936,
    hidden=2560,
    inner=9728,
    layers=36,
    heads=32,
    kv_heads=8,
    head_size=128,
    context=2048,
    epsilon=1e-6,
    frequencies=[1e6 ** (-i / 64) for i in range(64)],
    is_tied=True,
    has_head_norms=True,
    has_qkv_bias=False,
    has_output_bias=False,
    has_mlp_bias=False,
    end_tokens=frozenset(),
)


def shapes_of(config: Config) -> dict[str, tuple[int, ...]]:
    layer = {
        "attention_norm": (config.hidden,),
        "qkv": ((config.heads + 2 * config.kv_heads) * config.head_size, config.hidden),
        "q_norm": (config.head_size,),
        "k_norm": (config.head_size,),
        "output": (config.hidden, config.heads * config.head_size),
        "mlp_norm": (config.hidden,),
        "gate_up": (2 * config.inner, config.hidden),
        "down": (config.hidden, config.inner),
    }
    layers = {f"{i}.{name}": shape for i in range(config.layers) for name, shape in layer.items()}
    return {"embedding": (config.vocabulary, config.hidden), "final_norm": (config.hidden,), **layers}


def random_weights(library: Library, tensors: Tensors, config: Config) -> dict[str, torch.Tensor]:
    """Both sides read the same memory."""
    weights = {}
    for name, shape in shapes_of(config).items():
        tensor = Tensor(library, Operand(torch.bfloat16, (math.prod(shape),)))
        library.call("peers_add_weight", tensors.handle, name.encode(), tensor.handle)
        weight = weights[name] = tensor.to_torch().view(shape)
        if len(shape) == 1:
            weight.uniform_(0.5, 1.5)
        else:
            weight.normal_(0, shape[1] ** -0.5)
    return weights


def check(side: str, logits: torch.Tensor, expected: torch.Tensor) -> None:
    error = float((logits.to(expected) - expected).norm() / expected.norm())
    print(f"{side}: the logits differ from PyTorch's in f32 by {error:.2e}")
    if not error < TOLERANCE:
        sys.exit(f"{side} is wrong")


def check_ours(model: Model, prompt: torch.Tensor, reference: TorchModel, expected: torch.Tensor) -> None:
    """Several steps, so that later ones read what earlier ones appended."""
    model.start(prompt.tolist())
    for position in range(len(prompt), len(prompt) + 3):
        model.step()
        token, logits = model.token(), torch.from_numpy(model.logits())
        check("safetile", logits, expected)
        if token != logits.argmax():
            sys.exit("safetile chose a token that is not the likeliest")
        expected = reference.logits(prompt.new_tensor([token]), position)


def print_kernels(step: Callable[[], None], steps: int = 4) -> None:
    """A kernel that starts early seems to take long, so each is charged the time from the end of the one before."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(steps):
            step()
        torch.cuda.synchronize()
    kernels = sorted((each.time_range.end, each.name) for each in profile.events() if each.name.startswith("safetile_"))
    times = defaultdict(list)
    for (before, predecessor), (end, name) in zip(kernels, kernels[1:], strict=False):
        times[name, predecessor].append(end - before)
    print(f"\n{'kernel':<22}{'after':<22}{'a step':>6}{'median us':>11}")
    for names, each in times.items():
        columns = "".join(f"{name.removeprefix('safetile_'):<22}" for name in names)
        print(f"{columns}{len(each) / steps:>6.0f}{statistics.median(each):>11.2f}")


def time_generation(model: Model, prompt: list[int], steps: int = 64) -> None:
    started = time.perf_counter()
    model.start(prompt)
    prefilled = time.perf_counter()
    made = len(list(model.continuation(steps)))
    rate = made / (time.perf_counter() - prefilled)
    print(
        f"\nby the host's clock: prefill {1000 * (prefilled - started):.1f} ms; reading each token, {rate:.1f} a second"
    )


def compare(build: Path, config: Config, profile: bool) -> None:
    library = Library(build / "bench/libsafetile_llm_weights.so", {"peers_add_weight": [c_void_p, c_char_p, c_void_p]})
    torch.cuda.set_stream(torch.cuda.ExternalStream(library.stream()))
    tensors = Tensors(Engine(build / "examples/llm/libsafetile_llm.so"), "bf16")
    weights = random_weights(library, tensors, config)
    prompt = torch.randint(config.vocabulary, (PROMPT_TOKENS,), device=weights["embedding"].device)

    reference = TorchModel(config, weights, torch.float32)
    expected = reference.logits(prompt, 0)
    ours = Model(tensors, config)
    check_ours(ours, prompt, reference, expected)
    theirs = TorchModel(config, weights, torch.bfloat16)
    theirs.logits(prompt[:-1], 0)
    their_step = CapturedStep(theirs, prompt[-1:], PROMPT_TOKENS - 1)
    their_step()
    check("PyTorch", their_step.logits, expected)

    source = prompt.new_empty(COPY_BYTES // 2, dtype=torch.bfloat16).normal_()
    target = torch.empty_like(source)
    # The driver may hold back a host that is many kernels ahead, which costs the GPU nothing.
    sides = {"safetile": Side(ours.step, waits=True), "PyTorch": Side(their_step, waits=True)}
    times = race({**sides, "copy": Side(lambda: target.copy_(source))}, ROUNDS)
    ours.token()  # Raises if a step failed.
    weight_bytes, copy_rate = sum(each.nbytes for each in weights.values()), 2 * COPY_BYTES / times["copy"] / 1e3
    print(
        f"\n{torch.cuda.get_device_name()}: {weight_bytes / 1e9:.3f} GB of weights; a copy moves {copy_rate:.0f} GB/s"
    )
    print(f"{'side':<10}{'us a step':>10}{'tokens/s':>10}{'GB/s':>8}{'of a copy':>11}")
    rates = {side: weight_bytes / times[side] / 1e3 for side in sides}
    for side, rate in rates.items():
        print(f"{side:<10}{times[side]:>10.0f}{1e6 / times[side]:>10.1f}{rate:>8.0f}{rate / copy_rate:>11.3f}")
    verdict = "met" if rates["safetile"] > max(GOAL * copy_rate, rates["PyTorch"]) else "missed"
    print(
        f"{rates['safetile'] / rates['PyTorch']:.2f} times PyTorch's speed; {GOAL} of a copy and ahead of it: {verdict}"
    )
    time_generation(ours, prompt.tolist())
    if profile:
        print_kernels(ours.step)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build-gpu"), help="the build folder (default: build-gpu)")
    parser.add_argument("--profile", action="store_true", help="also print the time of each of safetile's kernels")
    arguments = parser.parse_args()
    compare(arguments.build, QWEN3_4B, arguments.profile)
