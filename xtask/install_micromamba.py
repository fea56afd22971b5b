"""Installs micromamba from conda-forge into the folder given, using py-rattler."""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(prefix: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        ["micromamba=2"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=prefix / "downloads")


asyncio.run(install(Path(sys.argv[1])))
