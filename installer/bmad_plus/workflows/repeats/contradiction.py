"""Whether two sentences that share most of their words say opposite things."""

from bmad_plus.language import words

_SHORTEST_NEGATED_WORD = 4
Words = list[str]


def exists(first: Words, second: Words) -> bool:
    return any(sign(first, second) or sign(second, first) for sign in _SIGNS)


def _only_one_is_negated(one: Words, other: Words) -> bool:
    if not words.NEGATIONS.isdisjoint(one) and words.NEGATIONS.isdisjoint(other):
        return True
    return any(mark in "".join(one) and mark not in "".join(other) for mark in words.NEGATING_CHARACTERS)


def _use_opposite_words(one: Words, other: Words) -> bool:
    """As "enable" and "disable" are, or "safe" and "unsafe"."""
    own, others = set(one) - set(other), set(other) - set(one)
    if any(pair & own and pair & others for pair in words.OPPOSITES):
        return True
    long_words = (word for word in own if len(word) >= _SHORTEST_NEGATED_WORD)
    return any(prefix + word in others for word in long_words for prefix in words.NEGATING_PREFIXES)


def _give_other_numbers(one: Words, other: Words) -> bool:
    own, others = ({word for word in words if word[0].isdigit()} for words in (one, other))
    return bool(own - others and others - own)


def _prefer_the_reverse(one: Words, other: Words) -> bool:
    """As in "tabs over spaces" and "spaces over tabs"."""
    for pivot in words.PIVOTS.intersection(one, other):
        (chosen, declined), (others_chosen, others_declined) = _sides(one, pivot), _sides(other, pivot)
        if chosen & others_declined and declined & others_chosen:
            return True
    return False


def _sides(words: Words, pivot: str) -> tuple[set[str], set[str]]:
    before, after = set(words[: words.index(pivot)]), set(words[words.index(pivot) :])
    return before - after, after - before


_SIGNS = (_only_one_is_negated, _use_opposite_words, _give_other_numbers, _prefer_the_reverse)
