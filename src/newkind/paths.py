"""Where newkind keeps its files."""

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """For what can be fetched or made again: exported extractors, fast graphs, Redis and Java."""
    return Path(os.environ.get("NEWKIND_CACHE_DIR") or platformdirs.user_cache_dir("newkind")).absolute()


def data_dir() -> Path:
    """The default place of Redis's files and the bundle folder."""
    return platformdirs.user_data_path("newkind")
