import pytest

import mcpure as mc


@pytest.fixture
def read(tmp_path):
    """The episodes of a log with this text."""

    def read(text, name="log.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return list(mc.read_episodes(tmp_path / name, **options))

    return read


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.mcpure"
