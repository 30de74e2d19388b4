"""Usage: run.py TEST...; runs unittest's tests of those names. A skip exits with 77, or under SAFETILE_FULL=1 fails."""

import importlib.util
import os
import sys
import unittest
from pathlib import Path

SKIPPED = 1 if os.environ.get("SAFETILE_FULL") == "1" else 77

packages = ["numpy", "ml_dtypes", "safetensors", "tokenizers", "jinja2"]
if any(name.startswith("transformers_test") for name in sys.argv):
    packages += ["torch", "transformers"]
if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
    print(f"{sys.executable} lacks {', '.join(missing)}; scripts/test --full installs all that these tests need")
    sys.exit(SKIPPED)

sys.path.insert(1, str(Path(__file__).resolve().parents[2] / "examples" / "llm"))
result = unittest.main(module=None, verbosity=2, exit=False).result
sys.exit(1 if not result.wasSuccessful() else SKIPPED if result.skipped else 0)
