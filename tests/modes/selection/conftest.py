import shutil
from pathlib import Path

import pytest


@pytest.fixture
def examples(project):
    shutil.copytree(Path(__file__).parents[3] / "examples" / "selection", project, dirs_exist_ok=True)
    return project
