"""A real Chromium: the one on PATH, or else one that is installed once into the user's cache directory."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import platformdirs
from filelock import FileLock

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "chrome")
NO_BACKGROUND_CONNECTIONS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def launch(playwright):
    return playwright.chromium.launch(args=[*NO_BACKGROUND_CONNECTIONS, "--disable-gpu"], **_whereabouts())


def _whereabouts():
    if found := next(filter(None, map(shutil.which, PROGRAMS)), None):
        return {"executable_path": found}
    if not _is_debian():
        _run(sys.executable, "-m", "playwright", "install", "--only-shell", "chromium")
        return {}
    folder = platformdirs.user_cache_path("lookalike-tests", ensure_exists=True) / "chromium"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "installed").exists():
            _unpack_debian_packages(folder)
            (folder / "installed").touch()
    libraries = [folder / base / sysconfig.get_config_var("MULTIARCH") for base in ("lib", "usr/lib")]
    search_path = os.pathsep.join(str(each / part) for each in libraries for part in (".", "pulseaudio"))
    return {
        "executable_path": folder / "usr/lib/chromium/chromium",
        "env": os.environ | {"LD_LIBRARY_PATH": search_path},
    }


def _is_debian():
    """Ubuntu's package of that name only installs a snap."""
    release = Path("/etc/os-release")
    return release.exists() and "ID=debian" in release.read_text().split()


def _unpack_debian_packages(folder):
    """Chromium and the libraries that the system lacks, which Playwright's own build leaves to root to install."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "lists", "partial").mkdir(parents=True)
        apt = ["apt-get", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
        _run(*apt, "update")
        wanted = ["--reinstall", "chromium", "chromium-common"]  # they may be installed, but not on PATH
        plan = _run(*apt, "install", "--simulate", "--no-install-recommends", *wanted)
        _run(*apt, "download", *re.findall(r"^Inst (\S+)", plan, re.MULTILINE), cwd=scratch)
        for package in Path(scratch).glob("*.deb"):
            _run("dpkg-deb", "--extract", package, folder)


def _run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"Chromium could not be installed: put one on PATH\n{done.stdout}{done.stderr}")
    return done.stdout
