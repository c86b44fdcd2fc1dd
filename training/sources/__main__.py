"""python -m lookalike.training.sources OUTPUT [--clones FOLDER] [--only NAME..]"""

import argparse
import sys
from pathlib import Path

from lookalike.datasets.problems import FileError
from lookalike.training.sources.building import build
from lookalike.training.sources.manifest import MANIFEST, read_manifest
from lookalike.training.sources.repository import GITHUB

parser = argparse.ArgumentParser(description="Build the detector's training sets. Those already built are kept.")
parser.add_argument("output", type=Path, help="gets a COCO folder for each set")
parser.add_argument("--clones", type=Path, help="a folder of clones, as OWNER/NAME, to read rather than download")
parser.add_argument("--only", nargs="+", metavar="NAME", help="the sets to build (default: all)")
parser.add_argument("--manifest", type=Path, default=MANIFEST, help="another list of sets")
parser.add_argument("--host", default=GITHUB, help="where to clone from (default: %(default)s)")
arguments = parser.parse_args()
try:
    sets = read_manifest(arguments.manifest).sets
    if unknown := set(arguments.only or ()) - set(sets):
        parser.error(f"the manifest has no recipe for {', '.join(sorted(unknown))}")
    arguments.output.mkdir(parents=True, exist_ok=True)
except (FileError, OSError) as error:
    parser.error(str(error))

failed = []
for name in arguments.only or sets:
    if not (arguments.output / name).exists():
        try:
            build(sets[name], arguments.output / name, arguments.clones, arguments.host)
            print(f"Built {name}", flush=True)
        except FileError as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed.append(name)
if failed:
    sys.exit(f"Not built: {', '.join(failed)}")
