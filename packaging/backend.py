"""scikit-build-core, with one step added: Slang's wheel would bring PyTorch, so it cannot be a build requirement."""

import subprocess
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403


def build_wheel(*arguments: Any, **settings: Any) -> str:
    subprocess.run(["scripts/setup", "slang"], check=True)
    return str(build.build_wheel(*arguments, **settings))
