"""The JSON files of a checkpoint, with errors that name the file and the key."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from errors import ModelError


@dataclass(frozen=True)
class Settings:
    """A JSON object. A null counts as a missing key, and a key with no default must be there."""

    path: Path
    values: dict[str, Any]

    @staticmethod
    def read(path: Path, optional: bool = False) -> "Settings":
        # In Hugging Face's cache a file is a link, and one that dangles is damage.
        if optional and not path.exists() and not path.is_symlink():
            return Settings(path, {})
        try:
            values = json.loads(path.read_bytes())
        except OSError as error:
            raise ModelError(f"cannot read {path}: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise ModelError(f"{path} is not valid JSON: {error}") from error
        if not isinstance(values, dict):
            raise ModelError(f"{path} must hold a JSON object")
        return Settings(path, values)

    def get(self, key: str, default: Any = None) -> Any:
        value = self.values.get(key)
        return default if value is None else value

    def refuse(self, key: str, rule: str) -> ModelError:
        found = "is missing" if self.get(key) is None else f"is {json.dumps(self.get(key))[:80]}"
        return ModelError(f"{self.path}: {key} {found}, and {rule}")

    def count(self, key: str, default: int | None = None) -> int:
        value = self.get(key, default)
        if type(value) is not int or not 0 < value < 2**31:
            raise self.refuse(key, "must be a positive integer of 32 bits")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        value = self.get(key, default)
        if type(value) not in (int, float) or not 0 < value < 1e38:
            raise self.refuse(key, "must be a positive number")
        return float(value)

    def flag(self, key: str) -> bool:
        value = self.get(key, False)
        if not isinstance(value, bool):
            raise self.refuse(key, "must be true or false")
        return value

    def choice(self, key: str, supported: list[Any], default: Any = None) -> Any:
        value = self.get(key, default)
        if value not in supported:
            raise self.refuse(key, f"only {', '.join(map(json.dumps, supported))} can be run")
        return value

    def section(self, key: str) -> dict[str, Any]:
        value = self.get(key, {})
        if not isinstance(value, dict):
            raise self.refuse(key, "must be an object")
        return value
