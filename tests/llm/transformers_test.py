"""Greedy tokens in f32 against those of transformers. The real model is a download of 270 MB."""

import numpy as np
import torch
import transformers
from checkpoints import LLAMA, MISTRAL, QWEN2, QWEN3, CheckpointTest, load_model, random_prompt
from errors import ModelError
from generate import find_folder
from text import Text

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = [
    "What is the capital of France?",
    "Write a Python function that tests whether a number is prime, and explain it.",
    "Translate into English: « Où est la bibliothèque ? » 図書館 🙂",
    " ".join(f"Box {i} holds {i * i % 97} apples." for i in range(60)) + " Describe the boxes.",
]


class TransformersTest(CheckpointTest):
    def compare(self, folder, prompts, most):
        ours = load_model(folder, "f32")
        theirs = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        for prompt in prompts:
            expected = theirs.generate(
                torch.tensor([prompt]),
                attention_mask=torch.ones(1, len(prompt), dtype=torch.long),
                max_new_tokens=most,
                do_sample=False,
                output_logits=True,
                return_dict_in_generate=True,
            )
            ours.start(prompt)
            tokens, logits = zip(*((token, ours.logits()) for token in ours.continuation(most)), strict=True)
            self.assertEqual(list(tokens), expected.sequences[0, len(prompt) :].tolist())
            error = np.abs(np.array(logits) - torch.cat(expected.logits).numpy()).max()
            print(f"{len(prompt)} tokens and then {len(tokens)}: the logits differ by at most {error:.1e}")
            self.assertLess(error, 2e-3)


class RealModel(TransformersTest):
    def test_it_gives_the_same_prompts_tokens_and_text(self):
        try:
            folder = find_folder(REAL_MODEL)
        except ModelError as error:
            self.skipTest(str(error))
        text, tokenizer = Text(folder), transformers.AutoTokenizer.from_pretrained(folder)
        prompts = [text.encode_chat(question) for question in QUESTIONS]
        for question, prompt in zip(QUESTIONS, prompts, strict=True):
            chat = [{"role": "user", "content": question}]
            self.assertEqual(prompt, tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False))
            self.assertEqual(text.encode(question), tokenizer.encode(question))
            self.assertEqual("".join(text.decode(prompt)), tokenizer.decode(prompt, skip_special_tokens=True))
        self.compare(folder, [*prompts, text.encode("Once upon a time")], 64)


class RandomModels(TransformersTest):
    def test_each_family_gives_the_same_tokens(self):
        for config in LLAMA, QWEN3, QWEN2, MISTRAL:
            with self.subTest(config["model_type"]):
                length = 24 if config is MISTRAL else 200
                self.compare(self.write(config), [random_prompt(config, length)], 24)
