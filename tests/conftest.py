import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real surveys, which are never part of the project."""
    folder = os.environ.get("SURVEYTOPICS_TEST_DATA")
    if not folder:
        pytest.skip("SURVEYTOPICS_TEST_DATA is not set")
    return Path(folder).resolve()
