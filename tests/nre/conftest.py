from importlib.util import find_spec

import pytest


@pytest.fixture
def require_tensorflow(skip_or_fail):
    if not find_spec("tensorflow"):
        skip_or_fail("run `pip install -e '.[train]'` to test training")
