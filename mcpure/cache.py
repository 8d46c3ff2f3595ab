"""Where compiled code is kept between runs."""

import os
from pathlib import Path


def user_cache() -> Path | None:
    """The user's cache folder for mcpure, if they have a home.

    It is preferred to the package's own folder, where files would outlive an uninstall, and the
    folders holding them would shadow a later editable install.
    """
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return folder / "mcpure" if folder.is_absolute() else None
