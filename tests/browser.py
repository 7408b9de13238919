"""Finds Chromium for the page's tests. Run as a script, it installs one where there is none."""

import os
import shutil
import subprocess
import sys


def chromium() -> str | None:
    """None leaves it to Playwright's own build."""
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


if __name__ == "__main__" and not chromium():
    if os.geteuid() == 0 and shutil.which("apt-get"):
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-qq", "--no-install-recommends", "chromium"], check=True)
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
