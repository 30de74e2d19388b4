"""From a prompt to tokens and back, by the checkpoint's tokenizer and chat template."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

import tokenizers
from errors import ModelError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from settings import Settings


def refuse_conversation(message: str) -> NoReturn:
    raise ValueError(message)


def render(template: str, **variables: Any) -> str:
    """A template is a stranger's code, so it runs in a sandbox, with the helpers that such templates expect."""
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False, **options})
    helpers = {"raise_exception": refuse_conversation, "strftime_now": datetime.now().strftime}
    return str(sandbox.from_string(template).render(**helpers, **variables))


class Text:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        path = folder / "tokenizer.json"
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(path))
        except Exception as error:  # The library has no narrower type.
            raise ModelError(f"cannot read {path}: {error}") from error
        # The file may ask for either, and a prompt must not be changed in silence.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    def encode(self, prompt: str) -> list[int]:
        return list(self._tokenizer.encode(prompt).ids)

    def encode_chat(self, prompt: str, system: str | None = None) -> list[int]:
        settings = Settings.read(self._folder / "tokenizer_config.json", optional=True)
        special = {
            key: value.get("content") if isinstance(value, dict) else value
            for key, value in settings.values.items()
            if key.endswith("_token") and isinstance(value, str | dict)
        }
        messages = [{"role": "system", "content": system}] if system is not None else []
        messages.append({"role": "user", "content": prompt})
        try:
            text = render(
                self._template(settings), messages=messages, tools=None, add_generation_prompt=True, **special
            )
        except ModelError:
            raise
        except Exception as error:  # A template can raise anything.
            raise ModelError(f"the chat template of {self._folder} failed: {error}") from error
        # The template has written the special tokens itself.
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, tokens: Iterable[int], after: Iterable[int] = ()) -> Iterator[str]:
        """Text as soon as it is whole: a character may span tokens, and a leading space depends on those before."""
        stream = tokenizers.decoders.DecodeStream(list(after), skip_special_tokens=True)
        for token in tokens:
            yield stream.step(self._tokenizer, token) or ""

    def _template(self, settings: Settings) -> str:
        path = self._folder / "chat_template.jinja"
        template = path.read_text(encoding="utf-8") if path.exists() else settings.get("chat_template")
        if isinstance(template, list):
            template = {each["name"]: each["template"] for each in template}.get("default")
        if not isinstance(template, str):
            raise ModelError(f"{self._folder} has no chat template; --plain continues the prompt as it is")
        return template
