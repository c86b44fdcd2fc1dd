"""Which images are held out for validation."""

from collections import defaultdict
from collections.abc import Mapping

from lookalike.datasets.labels import shuffle_key

VAL_SHARE = 0.2


def validation_names(groups: Mapping[str, object], share: float) -> set[str]:
    """`groups` has what each name shares with its twins: frames of one video, or copies of one file.

    Twins stay together, or validation would score what was trained on. If whole groups cannot make up half of the
    share, as with a single video, the end of the smallest one left does.
    """
    members = defaultdict[object, list[str]](list)
    for name in sorted(groups):
        members[groups[name]].append(name)
    wanted = min(max(round(share * len(groups)), 1), len(groups) - 1)
    held, left = set[str](), list[list[str]]()
    for names in sorted(members.values(), key=lambda names: shuffle_key(names[0])):
        if len(held) + len(names) <= wanted:
            held.update(names)
        else:
            left.append(names)
    if 2 * len(held) < wanted:
        smallest = min(left, key=len)
        is_near = len(left) > 1 and len(held) + len(smallest) <= 2 * wanted
        held.update(smallest if is_near else smallest[len(held) - wanted :])
    return held
