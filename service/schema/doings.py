"""Interactions under one label each, such as "wear helmet", "not wear helmet" or "smoking"."""

from collections.abc import Iterable

from lookalike.service.schema.messages import Interaction, Query, StoredInteraction


def label_of(each: Query | Interaction) -> str:
    return " ".join(filter(None, ["not" * each.absent, each.verb, each.object]))


def taught_label(each: StoredInteraction) -> str:
    """Under which a set keeps its threshold."""
    return f"{each.verb} {each.object}"


def labels_asked(queries: Iterable[Query], actions: Iterable[str]) -> list[str]:
    """A query for any object has none, since it is answered under each object's own name."""
    return [*(label_of(query) for query in queries if query.object or query.absent), *actions]
