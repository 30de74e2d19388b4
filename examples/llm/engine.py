"""The model in C++, through the functions of interface.cpp."""

import ctypes
import weakref
from collections.abc import Iterator, Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_double, c_float, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import NamedTuple

import numpy as np
from config import Config
from errors import ModelError

SIZES = ("vocabulary", "hidden", "inner", "layers", "heads", "kv_heads", "head_size", "context")


class Shape(ctypes.Structure):
    _fields_ = [*((name, c_int64) for name in SIZES), ("epsilon", c_double)]


class Stats(NamedTuple):
    compiles: int
    launches: int
    transfers: int


FUNCTIONS: Mapping[str, Sequence[type]] = {
    "llm_device": [POINTER(c_char_p)],
    "llm_stats": [POINTER(c_int64)] * 3,
    "llm_new_tensors": [c_char_p, POINTER(c_void_p)],
    "llm_add_tensor": [c_void_p, c_char_p, c_void_p, c_size_t],
    "llm_delete_tensors": [c_void_p],
    "llm_new_model": [c_void_p, POINTER(Shape), POINTER(c_double), c_size_t, POINTER(c_void_p)],
    "llm_start": [c_void_p, POINTER(c_int32), c_size_t, c_float, c_uint64],
    "llm_step": [c_void_p],
    "llm_token": [c_void_p, POINTER(c_int32)],
    "llm_logits": [c_void_p, c_void_p],
    "llm_delete_model": [c_void_p],
}


class Engine:
    def __init__(self, library: Path) -> None:
        try:
            self._functions = ctypes.CDLL(str(library.resolve()))
        except OSError as error:
            raise ModelError(f"{error}; scripts/llm builds that library") from error
        for name, parameters in FUNCTIONS.items():
            function = getattr(self._functions, name)
            function.argtypes, function.restype = parameters, c_char_p

    def call(self, name: str, *arguments: object) -> None:
        if error := getattr(self._functions, name)(*arguments):
            raise ModelError(error.decode(errors="replace"))

    def device(self) -> str:
        name = c_char_p()
        self.call("llm_device", byref(name))
        return (name.value or b"").decode()

    def stats(self) -> Stats:
        counts = [c_int64() for _ in Stats._fields]
        self.call("llm_stats", *map(byref, counts))
        return Stats(*(count.value for count in counts))


class Tensors:
    """Weights on the device, by name."""

    def __init__(self, engine: Engine, element_type: str) -> None:
        self.engine, self.handle, self._element_type = engine, c_void_p(), element_type
        engine.call("llm_new_tensors", element_type.encode(), byref(self.handle))
        weakref.finalize(self, engine.call, "llm_delete_tensors", self.handle)

    def add(self, name: str, array: np.ndarray) -> None:
        if array.dtype.name.replace("float", "f") != self._element_type or not array.flags.c_contiguous:
            raise TypeError(f"{name} must be a dense array of {self._element_type}")
        self.engine.call("llm_add_tensor", self.handle, name.encode(), array.ctypes.data, array.size)


class Model:
    """See model.hpp. Its cache has room for `config.context` tokens."""

    def __init__(self, tensors: Tensors, config: Config) -> None:
        self._engine, self._config, self._handle = tensors.engine, config, c_void_p()
        shape = Shape(*(getattr(config, name) for name in SIZES), config.epsilon)
        frequencies = (c_double * len(config.frequencies))(*config.frequencies)
        self._engine.call("llm_new_model", tensors.handle, shape, frequencies, len(frequencies), byref(self._handle))
        weakref.finalize(self, self._engine.call, "llm_delete_model", self._handle)

    def start(self, prompt: Sequence[int], temperature: float = 0, seed: int = 0) -> None:
        self._engine.call("llm_start", self._handle, (c_int32 * len(prompt))(*prompt), len(prompt), temperature, seed)

    def step(self) -> None:
        self._engine.call("llm_step", self._handle)

    def token(self) -> int:
        token = c_int32()
        self._engine.call("llm_token", self._handle, byref(token))
        return token.value

    def logits(self) -> np.ndarray:
        logits = np.empty(self._config.vocabulary, np.float32)
        self._engine.call("llm_logits", self._handle, logits.ctypes.data)
        return logits

    def continuation(self, most: int) -> Iterator[int]:
        """Up to `most` more tokens. An end token is the last."""
        for _ in range(most):
            self.step()
            yield (token := self.token())
            if token in self._config.end_tokens:
                return
