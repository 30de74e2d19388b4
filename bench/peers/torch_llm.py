"""Qwen3 in plain PyTorch, on the joined weights of examples/llm."""

from collections.abc import Mapping
from typing import Any

import torch
from torch.nn import functional


class TorchModel:
    def __init__(self, config: Any, weights: Mapping[str, torch.Tensor], dtype: torch.dtype) -> None:
        """Weights of another type than `dtype` are converted at each use."""
        self._config, self._weights, self._dtype = config, weights, dtype
        device = weights["embedding"].device
        shape = (config.layers, 1, config.kv_heads, config.context, config.head_size)
        self._keys, self._values = (torch.zeros(shape, dtype=dtype, device=device) for _ in range(2))
        frequencies = torch.tensor(config.frequencies, dtype=torch.float64, device=device)
        angles = torch.arange(config.context, device=device)[:, None, None] * frequencies
        self._cosines = torch.cat([angles.cos(), angles.cos()], -1).to(dtype)
        self._sines = torch.cat([-angles.sin(), angles.sin()], -1).to(dtype)

    def logits(self, tokens: torch.Tensor, begin: int) -> torch.Tensor:
        """Of the last token. `tokens` is a whole prompt, or one token at the position `begin`."""
        config, count, end = self._config, len(tokens), begin + len(tokens)
        heads, turned = config.heads, config.heads + config.kv_heads
        x = self._weights["embedding"][tokens].to(self._dtype)
        for i in range(config.layers):
            qkv = self._linear(f"{i}.qkv", self._norm(f"{i}.attention_norm", x)).view(count, -1, config.head_size)
            q, k = self._norm(f"{i}.q_norm", qkv[:, :heads]), self._norm(f"{i}.k_norm", qkv[:, heads:turned])
            qk = torch.cat([q, k], 1)
            partners = qk.unflatten(-1, (2, -1)).flip(-2).flatten(-2)
            qk = torch.addcmul(qk * self._cosines[begin:end], partners, self._sines[begin:end]).transpose(0, 1)
            self._keys[i, 0, :, begin:end] = qk[heads:]
            self._values[i, 0, :, begin:end] = qkv[:, turned:].transpose(0, 1)
            attended = functional.scaled_dot_product_attention(
                qk[None, :heads],
                self._keys[i, :, :, :end],
                self._values[i, :, :, :end],
                is_causal=count > 1,
                enable_gqa=True,
            )
            x.addmm_(attended[0].transpose(0, 1).flatten(1), self._weight(f"{i}.output").T)
            gate, up = self._linear(f"{i}.gate_up", self._norm(f"{i}.mlp_norm", x)).chunk(2, -1)
            x.addmm_(functional.silu(gate) * up, self._weight(f"{i}.down").T)
        return self._linear("embedding", self._norm("final_norm", x[-1:]))[0]

    def _weight(self, name: str) -> torch.Tensor:
        return self._weights[name].to(self._dtype)

    def _linear(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.linear(x, self._weight(name))

    def _norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(x, x.shape[-1:], self._weight(name), self._config.epsilon)


class CapturedStep:
    """A CUDA graph that replaces its token by the next. Its position is fixed, which spares it the mask and the indexed
    writes that a moving one would need."""

    def __init__(self, model: TorchModel, token: torch.Tensor, position: int) -> None:
        # The graph holds only the addresses of these.
        self._model, self._token = model, token.clone()
        model.logits(self._token, position)  # Libraries set themselves up outside the capture.
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self.logits = model.logits(self._token, position)
            torch.argmax(self.logits, 0, keepdim=True, out=self._token)

    def __call__(self) -> None:
        self._graph.replay()
