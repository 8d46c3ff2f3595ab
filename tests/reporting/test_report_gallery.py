"""The gallery's pictures, and the script that draws them."""

import re
import runpy
import sys
from pathlib import Path

import pytest

pytest.importorskip("PIL", reason="the gallery is drawn with Pillow")

ROOT = Path(__file__).parent.parent.parent
SCRIPT = ROOT / "pipelines" / "gallery.py"


def test_every_picture_is_small_and_shown_with_its_command():
    text = (ROOT / "reports" / "README.md").read_text("utf-8")
    sizes = {path.stem: path.stat().st_size for path in (ROOT / "reports").glob("*.png")}
    shown = re.findall(r"\((\w+)\.png\)\n\n```sh\npython pipelines/gallery.py \1\n", text)
    assert set(shown) == set(sizes) == set(runpy.run_path(SCRIPT)["PICTURES"])
    assert max(sizes.values()) < 100_000


def test_the_readmes_picture_is_wide_and_short(tmp_path, monkeypatch):
    from PIL import Image

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["gallery.py", "policy"])
    runpy.run_path(SCRIPT, run_name="__main__")
    with Image.open(tmp_path / "reports" / "policy.png") as picture:
        assert picture.width > 3.5 * picture.height
