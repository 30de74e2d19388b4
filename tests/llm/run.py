"""Usage: run.py TEST...; runs unittest's tests of those names, or exits with 77 if a package that they need is missing."""

import importlib.util
import os
import sys
import unittest
from pathlib import Path

packages = ["numpy", "ml_dtypes", "safetensors", "tokenizers", "jinja2"]
if "transformers_test" in sys.argv:
    packages += ["torch", "transformers"]
if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
    print(f"{sys.executable} lacks {', '.join(missing)}; scripts/test --full installs all that these tests need")
    sys.exit(1 if os.environ.get("SAFETILE_FULL") == "1" else 77)

sys.path.insert(1, str(Path(__file__).resolve().parents[2] / "examples" / "llm"))
unittest.main(module=None, verbosity=2)
