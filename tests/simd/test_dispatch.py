import os
import subprocess
import sys

import pytest

from worel.simd._cpu import get_supported_instruction_sets


def run_with_instruction_set(name):
    command = [sys.executable, "-c", "import worel; print(worel.instruction_set())"]
    environment = os.environ | {"WOREL_INSTRUCTION_SET": name}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(("name", "expected"), [("", get_supported_instruction_sets()[-1]), ("baseline", "baseline")])
def test_environment_variable_selects_instruction_set(name, expected):
    assert run_with_instruction_set(name).stdout.strip() == expected


def test_unsupported_instruction_set_is_rejected():
    assert "is 'mmx', but this CPU supports only baseline" in run_with_instruction_set("mmx").stderr
