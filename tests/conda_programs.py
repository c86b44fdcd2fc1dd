"""Real servers: the one on PATH, or else conda-forge's, installed once into the user's cache directory."""

import asyncio
import shutil

import platformdirs
from filelock import FileLock


def program(name, versions):
    """`name` is also that of its package."""
    if found := shutil.which(name):
        return found
    folder = platformdirs.user_cache_path("lookalike-tests", ensure_exists=True)
    with FileLock(folder / "install.lock"):
        if not (folder / f"{name}.installed").exists():
            asyncio.run(_install(name, versions, folder / name))
            (folder / f"{name}.installed").touch()
    return folder / name / "bin" / name


async def _install(name, versions, prefix):
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"], [name + versions], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)
    except Exception as error:
        raise RuntimeError(f"{name} could not be installed from conda-forge: put one on PATH") from error
