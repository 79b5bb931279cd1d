import pytest

from twin.errors import InputError
from twin.vision.materials import load_backbone


@pytest.fixture(scope="session")
def backbone():
    try:
        return load_backbone()
    except InputError as error:
        pytest.skip(str(error))
