"""python benchmarks/masks_crowd.py

Masks for 1,000 drawn ellipses in a 12-megapixel JPEG: CPU seconds on one thread, peak memory, and IoU.
"""

import io
import resource
import time

import numpy as np
import shapely
from PIL import Image

from lookalike import Client


def scene():
    random, photo, shapes = np.random.default_rng(0), Image.new("RGB", (4000, 3000), (190, 180, 160)), []
    rows, columns = np.mgrid[:100, :100] + 0.5
    for left, top in np.mgrid[0:4000:100, 0:3000:120].reshape(2, -1).T.tolist():
        upright = shapely.affinity.scale(shapely.Point(50, 50).buffer(1), *random.uniform((15, 8), (35, 15)))
        shape = shapely.affinity.rotate(upright, random.uniform(0, 180))
        inside = Image.fromarray(shapely.contains_xy(shape, columns, rows))
        photo.paste(tuple(random.integers(0, 120, 3).tolist()), (left, top), inside)
        shapes.append(shapely.affinity.translate(shape, left, top))
    photo.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue(), shapes


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main():
    file, shapes = scene()
    with Client(settings={"threads": 1}) as client:
        client.get_model()
        print(f"before any mask: peak {peak_mb()} MB")
        client.segment(Image.new("RGB", (64, 64)), [[8, 8, 56, 56]])
        print(f"after one mask: peak {peak_mb()} MB")
        for name in ("new photo", "again"):
            start = time.process_time()
            segments = client.segment(file, shapely.bounds(shapes)).segments
            seconds = time.process_time() - start
            found = [shapely.Polygon(*each.polygons[:1]) for each in segments]
            ious = shapely.area(shapely.intersection(found, shapes)) / shapely.area(shapely.union(found, shapes))
            print(f"{name}: {seconds:.1f} s, peak {peak_mb()} MB, IoU {ious.mean():.3f}, least {ious.min():.3f}")


if __name__ == "__main__":
    main()
