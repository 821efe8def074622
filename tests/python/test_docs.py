"""The examples in the docs hold their own assertions."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["python.md", "pytorch.md"])
def test_the_examples_run(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    examples = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert examples
    for example in examples:
        exec(example, {})
