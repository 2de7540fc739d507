import pytest

import priory as pr


@pytest.fixture
def load_text(tmp_path):
    """Load a model from text, as a file with some suffix."""

    def load(suffix, text, load=pr.load):
        path = tmp_path / f"model.{suffix}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(path)

    return load


@pytest.fixture
def reloaded(tmp_path):
    """Save a model with some suffix, and load it again."""

    def reload(model, suffix, **options):
        path = tmp_path / f"saved.{suffix}"
        pr.save(model, path, **options)
        return pr.load(path)

    return reload
