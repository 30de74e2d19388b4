import re

import numpy as np
from checkpoints import LLAMA, MISTRAL, QWEN3, CheckpointTest, load_model, random_tensors, write_json
from errors import ModelError
from text import Text

KEYS = "model.layers.1.self_attn.k_proj.weight"


class Refusals(CheckpointTest):
    def refuses(self, words):
        return self.assertRaisesRegex(ModelError, re.escape(words))

    def test_a_cut_or_corrupt_file_is_named(self):
        path = self.write(LLAMA) / "model.safetensors"
        whole = path.read_bytes()
        for damaged in b"", whole[:5], whole[:100], whole[:-1], whole + b"x", b"\xff" * 8 + whole[8:], whole[::-1]:
            path.write_bytes(damaged)
            with self.refuses(f"{path} is cut short or corrupt"):
                load_model(path.parent)
        path.write_bytes(whole[:-4] + b"\xff" * 4)
        with self.refuses("holds a NaN or an infinity"):
            load_model(path.parent)
        path.unlink()
        with self.refuses("has neither model.safetensors nor model.safetensors.index.json"):
            load_model(path.parent)

    def test_a_missing_shard_or_a_bad_index_is_named(self):
        folder = self.write(LLAMA, shards=2)
        (folder / "model-00002-of-00002.safetensors").unlink()
        with self.refuses("model-00002-of-00002.safetensors is missing"):
            load_model(folder)
        for files in {}, {KEYS: 1}, {KEYS: "../other.safetensors"}:
            write_json(folder / "model.safetensors.index.json", {"weight_map": files})
            with self.refuses("must give each tensor the name of a file in the same folder"):
                load_model(folder)

    def test_a_tensor_that_does_not_fit_the_config_is_named(self):
        good = random_tensors(LLAMA)
        for tensors, words in [
            ({name: good[name] for name in good if name != KEYS}, f"lacks the tensor {KEYS}"),
            (good | {KEYS: good[KEYS].T.copy()}, f"{KEYS} has shape [72, 24], and config.json implies [24, 72]"),
            (good | {KEYS: good[KEYS].astype(np.int8)}, f"{KEYS} holds i8"),
            (good | {f"{KEYS}_scale": good[KEYS]}, f"has a tensor {KEYS}_scale, for which config.json has no place"),
            (good | {KEYS: good[KEYS] * 1e7}, f"{KEYS} has values too large for f16"),
        ]:
            with self.refuses(words):
                load_model(self.write(LLAMA, tensors), "f16")
        with self.refuses("ties lm_head.weight to the embedding, but they differ"):
            load_model(self.write(LLAMA | {"tie_word_embeddings": True}, good))

    def test_bad_json_is_named(self):
        for name in "config.json", "generation_config.json", "model.safetensors.index.json":
            folder = self.write(LLAMA, shards=2)
            for text, words in (b'{"a": ', "is not valid JSON"), (b"\x80", "is not valid JSON"), (b"[]", "must hold"):
                (folder / name).write_bytes(text)
                with self.refuses(f"{name} {words}"):
                    load_model(folder)

    def test_a_setting_that_needs_other_arithmetic_is_refused(self):
        folder = self.write(QWEN3)
        for change, words in [
            ({"model_type": "qwen3_moe"}, 'model_type is "qwen3_moe", and only "llama"'),
            ({"hidden_act": "gelu"}, 'hidden_act is "gelu"'),
            ({"quantization_config": {"bits": 4}}, "quantised weights cannot be run"),
            ({"rope_scaling": {"rope_type": "yarn", "factor": 4}}, 'rope_type is "yarn"'),
            ({"rope_scaling": {"type": "dynamic", "factor": 4}}, 'is "dynamic"'),
            ({"rope_scaling": {"rope_type": "llama3"}}, "factor is missing"),
            ({"rope_parameters": {"mrope_section": [1]}}, "mrope_section is [1], and is not a known setting"),
            ({"partial_rotary_factor": 0.5}, "partial_rotary_factor is 0.5"),
            ({"head_dim": 256}, "a head must have an even size up to 128"),
            ({"hidden_size": None}, "hidden_size is missing"),
            ({"num_hidden_layers": "2"}, 'num_hidden_layers is "2", and must be a positive integer'),
            ({"num_hidden_layers": 2**30}, "lacks the tensor model.layers.2."),
            ({"rms_norm_eps": float("nan")}, "rms_norm_eps is NaN"),
            ({"eos_token_id": "</s>"}, "must be an integer or a list of them"),
        ]:
            write_json(folder / "config.json", QWEN3 | change)
            with self.refuses(words):
                load_model(folder)
        with self.refuses("3 heads share 2 kv heads"):
            load_model(self.write(LLAMA | {"num_key_value_heads": 2}))

    def test_a_bad_tokenizer_or_template_is_named(self):
        folder = self.write(LLAMA)
        for template, words in [
            (None, "has no chat template; --plain"),
            ("{% if %}", "the chat template of"),
            ("{{ raise_exception('no system role') }}", "failed: no system role"),
        ]:
            write_json(folder / "tokenizer_config.json", {"chat_template": template})
            with self.refuses(words):
                Text(folder).encode_chat("t7")
        (folder / "tokenizer.json").write_text("{")
        with self.refuses(f"cannot read {folder}/tokenizer.json"):
            Text(folder)

    def test_a_sequence_stays_inside_the_vocabulary_and_a_sliding_window(self):
        model = load_model(self.write(MISTRAL))
        with self.refuses("there is no prompt to continue"):
            model.step()
        for prompt, words in [
            ([], "the prompt has no tokens"),
            ([5, 2100], "the prompt has token 2100, and the vocabulary has only 2100"),
            ([5] * 48, "the prompt has 48 tokens, and must leave room for one more in a context of 48"),
        ]:
            with self.refuses(words):
                model.start(prompt)
        model.start([5] * 47)
        model.step()
        with self.refuses("the context of 48 tokens is full"):
            model.step()

    def test_logits_that_overflow_give_no_token(self):
        tensors = random_tensors(LLAMA)
        tensors["lm_head.weight"][-1] = 3e38
        tensors["lm_head.weight"][-2] = -3e38
        tensors["model.norm.weight"] *= 100
        model = load_model(self.write(LLAMA, tensors))
        model.start([5])
        model.step()
        with self.refuses("the logits are not finite"):
            model.token()
