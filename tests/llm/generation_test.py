import subprocess
import sys

import generate
import ml_dtypes
import numpy as np
from checkpoints import (
    LIBRARY,
    LLAMA,
    MISTRAL,
    QWEN2,
    QWEN3,
    CheckpointTest,
    engine,
    load_model,
    random_prompt,
    random_tensors,
    write_json,
)
from reference import logits_of
from text import Text


class Float64Test(CheckpointTest):
    def check(self, config, dtype, lengths, tolerance, shards=1, run_as=None, steps=4):
        """One model continues a prompt of each length, so each finds the cache as the one before left it."""
        tensors = random_tensors(config, dtype)
        model = load_model(self.write(config, tensors, shards), run_as)
        for length in lengths:
            tokens, logits = random_prompt(config, length), []
            model.start(tokens)
            for _ in range(steps):
                model.step()
                tokens.append(model.token())
                logits.append(model.logits())
            expected = logits_of(config, tensors, tokens[:-1])[-steps:]
            errors = np.linalg.norm(logits - expected, axis=1) / np.linalg.norm(expected, axis=1)
            self.assertLess(errors.max(), tolerance, f"after {length} tokens")
            self.assertEqual(tokens[-steps:], np.argmax(logits, axis=1).tolist())


class Logits(Float64Test):
    def test_llama_with_biases_and_llama3_scaling_matches_float64(self):
        self.check(LLAMA, np.float32, [600, 255, 1], 1e-5)

    def test_qwen3_in_shards_matches_float64(self):
        self.check(QWEN3, np.float32, [70, 1], 1e-5, shards=3)

    def test_qwen2_with_linear_scaling_and_mistral_match_float64_from_narrow_files(self):
        self.check(QWEN2, np.float16, [40], 1e-5, run_as="f32")
        self.check(MISTRAL, ml_dtypes.bfloat16, [40], 1e-5, run_as="f32")

    def test_bf16_is_close_to_float64(self):
        self.check(QWEN3, ml_dtypes.bfloat16, [70], 2e-2)
        # So many kv heads leave a GPU few programs for each, which then walk several tiles of keys.
        heads = {"num_attention_heads": 48, "num_key_value_heads": 48, "num_hidden_layers": 1}
        self.check(QWEN3 | heads, ml_dtypes.bfloat16, [270], 2e-2)

    def test_f16_is_close_to_float64(self):
        self.check(LLAMA, np.float16, [70], 3e-3)


class GpuCode(Float64Test):
    """Small enough for the simulator."""

    def test_bf16_and_f32_are_close_to_float64(self):
        small = {"vocab_size": 99, "num_hidden_layers": 1}
        self.check(QWEN3 | small | {"intermediate_size": 1032}, ml_dtypes.bfloat16, [70], 2e-2, steps=2)
        wide = {"hidden_size": 516, "head_dim": 24, "intermediate_size": 37}
        self.check(LLAMA | small | wide, np.float32, [10], 1e-5, steps=2)


class Steps(CheckpointTest):
    def test_a_step_compiles_nothing_and_needs_nothing_from_the_host(self):
        model = load_model(self.write(LLAMA))
        model.start([5, 6, 7], temperature=1)
        expected = [*model.continuation(20)][-1]
        model.start([5, 6, 7], temperature=1)
        before = engine().stats()
        for _ in range(20):
            model.step()
        after = engine().stats()
        self.assertEqual(model.token(), expected)
        self.assertEqual((after.compiles, after.transfers), (before.compiles, before.transfers))
        self.assertEqual(after.launches - before.launches, 20 * (6 * LLAMA["num_hidden_layers"] + 4))

    def test_samples_follow_the_softmax_at_each_step(self):
        # With no output from its layers and equal embeddings, the model gives the same logits at each step.
        config = {**LLAMA, "attention_bias": False, "mlp_bias": False, "eos_token_id": None, "num_hidden_layers": 1}
        tensors = random_tensors(config)
        tensors["model.embed_tokens.weight"][:] = tensors["model.embed_tokens.weight"][0]
        tensors["model.layers.0.self_attn.o_proj.weight"][:] = 0
        tensors["model.layers.0.mlp.down_proj.weight"][:] = 0
        head = tensors["lm_head.weight"]
        head[-1] = head[logits_of(config, tensors, [0]).argmax()]
        model, temperature, draws = load_model(self.write(config, tensors)), 0.3, 600

        def sample(seed, count):
            model.start([0], temperature, seed)
            return list(model.continuation(count))

        tokens = sample(1, draws)
        shares = np.exp(logits_of(config, tensors, [0])[0] / temperature)
        for token in np.argsort(shares)[-6:]:
            expected = draws * shares[token] / shares.sum()
            self.assertLess(abs(tokens.count(token) - expected), 4 * np.sqrt(expected))
        self.assertEqual(sample(1, 20), tokens[:20])
        self.assertNotEqual(sample(2, 20), tokens[:20])

    def test_any_end_token_of_the_generation_config_ends_the_text(self):
        folder = self.write(LLAMA)
        model = load_model(folder)
        model.start([5, 6, 7])
        tokens = list(model.continuation(8))
        write_json(folder / "generation_config.json", {"eos_token_id": [0, tokens[3]]})
        model = load_model(folder)
        model.start([5, 6, 7])
        self.assertEqual(list(model.continuation(8)), tokens[: tokens.index(tokens[3]) + 1])


class CommandLine(CheckpointTest):
    def run_on(self, folder, *arguments, stdin=""):
        command = [sys.executable, generate.__file__, "--library", LIBRARY, folder, *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)

    def test_it_prints_the_greedy_text_up_to_the_end_of_the_context(self):
        config = {**LLAMA, "max_position_embeddings": 9}
        tokens = [1, 4, 10, 11, 5]
        for _ in range(4):
            tokens.append(logits_of(config, random_tensors(config), tokens)[-1].argmax())
        result = self.run_on(self.write(config), "t10 t11")
        self.assertEqual((result.returncode, result.stdout.split()), (0, [f"t{token}" for token in tokens[5:]]))
        self.assertIn("stopped at the end of the model's context", result.stderr)

    def test_a_bad_prompt_or_folder_gets_one_line_and_status_1(self):
        folder = self.write(LLAMA)
        for arguments, message in [
            ((folder, "-", "--plain"), "the prompt has 640 tokens, and this model takes at most 639"),
            ((folder, ""), "the prompt is empty"),
            ((folder, b"caf\xe9"), "the prompt is not valid UTF-8"),
            ((folder / "none", "t7"), f"{folder}/none is not a folder"),
        ]:
            result = self.run_on(*arguments, stdin="t7 " * 639)
            self.assertEqual((result.returncode, result.stdout, result.stderr), (1, "", f"llm: {message}\n"))

    def test_a_prompt_starts_once_whether_plain_or_in_a_template(self):
        folder = self.write(LLAMA)
        self.assertEqual(Text(folder).encode("t7 t8 t9 t10 t11"), [1, 7, 8, 9, 10, 11])
        self.assertEqual(Text(folder).encode_chat("t7", system="t8"), [1, 3, 8, 4, 7, 5])
        (folder / "chat_template.jinja").write_text("t9 {{ messages[0].content }}")
        self.assertEqual(Text(folder).encode_chat("t7"), [9, 7])
