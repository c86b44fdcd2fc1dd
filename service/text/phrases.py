"""From a caller's verbs and objects to the English that the tower reads."""

import re

from lookalike.models.everyday import with_article
from lookalike.service.text.vocabulary import is_word, lemma, plain

STRESSED_AT_THE_END = {"admit", "begin", "control", "equip", "forget", "patrol", "unplug", "unwrap", "unzip"}


def action_phrase(action: str) -> str:
    """The same for "push a cart" and "pushing a cart". One that starts with no verb, as "asleep" does, is kept."""
    first, *rest = action.casefold().replace("_", " ").split() or [action]
    return " ".join([_participle(first), *rest])


def pair_phrase(verb: str, thing: str) -> str:
    return f"{action_phrase(verb)} {noun_phrase(thing)}"


def noun_phrase(thing: str) -> str:
    """With an article, unless it is a plural."""
    name = plain(thing)
    last = name.rpartition(" ")[2]
    return name if last.endswith("s") and lemma(last) != last else with_article(name)


def _participle(word: str) -> str:
    if re.fullmatch(r".*[aeiouy].*ing", word):  # "sing" and "swing" have no vowel before the ending
        return word
    return next(filter(is_word, map(_with_ing, (word, lemma(word)))), word)  # the word first: one may "saw" a plank


def _with_ing(verb: str) -> str:
    if verb.endswith("ie"):
        return f"{verb[:-2]}ying"
    if re.search(r"[^eoy]e$", verb):
        return f"{verb[:-1]}ing"
    doubles = re.fullmatch(r"(s?qu|[^aeiou]*)[aeiou][^aeiouwxy]", verb) or verb in STRESSED_AT_THE_END
    return f"{verb}{verb[-1] if doubles else ''}ing"
