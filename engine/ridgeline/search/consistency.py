"""Checking one person's captures against each other, for the mistakes that are made in taking them."""

from collections.abc import Iterator, Sequence

from ridgeline.model.loaded import LoadedModel
from ridgeline.prints.features import Features
from ridgeline.prints.hands import SHAPES
from ridgeline.prints.positions import in_words, other_hand
from ridgeline.search.repeats import Repeats, find_repeats
from ridgeline_schemas.results import Inconsistency, Mistake

SURELY_SAME = 60  # Any two of a card's twenty prints reach this score by chance once in 5,000 cards.
VERY_CLEAR, SURELY_OTHER = 35, 15  # a quality, and a score that two such prints of one finger hardly ever fall below

Link = tuple[Features, Features]
Finding = tuple[Mistake, set[int], str]


def check_person(
    loaded: LoadedModel, subject: str, prints: Sequence[Features], repeats: Repeats | None = None
) -> list[Inconsistency]:
    """What is wrong, each thing once. `repeats` says which of the prints are of one finger, if that is known."""
    if repeats is None:
        repeats = find_repeats(loaded, [each.template for each in prints], [each.finger for each in prints])
    links = [
        (prints[j], prints[i]) if _order(prints[j]) < _order(prints[i]) else (prints[i], prints[j])
        for (i, j), score in repeats.items()
        if score >= SURELY_SAME and prints[i].finger and prints[j].finger
    ]
    links.sort(key=lambda link: list(map(_order, link)))
    swapped = _swapped(links)
    findings = [
        *_mislabelled_slaps(prints),
        *_swapped_hands(swapped),
        *(_misplaced(*link) for link in links if not any(link is each for each in swapped)),
        *_unlike_the_slap(loaded, prints, links),
    ]
    once = {(kind, tuple(sorted(fingers))): reason for kind, fingers, reason in reversed(findings)}
    return [Inconsistency(subject, *key, reason) for key, reason in reversed(once.items())]


def _order(each: Features) -> tuple[bool, int, str]:
    """Single prints come before those of slaps."""
    return bool(each.box), each.finger, each.source


def _mislabelled_slaps(prints: Sequence[Features]) -> Iterator[Finding]:
    for each in prints:
        if each.finger and each.stated in SHAPES and each.finger not in SHAPES[each.stated].fingers:
            slap, hand = next(item for item in SHAPES.items() if each.finger in item[1].fingers)
            reason = f"{each.source} is given as {in_words(each.stated)}, but has the shape of {in_words(slap)}"
            yield Mistake.HANDS_SWAPPED, set(hand.fingers), f"{reason}, and is used as that"


def _swapped(links: list[Link]) -> list[Link]:
    """The links between the same digit of both hands, unless they only show that one hand was taken twice."""
    mirrored = [link for link in links if link[0].finger == other_hand(link[1].finger)]
    against_slaps = [link for link in mirrored if link[1].box and not link[0].box]
    if len({link[0].finger for link in against_slaps}) > 1:
        return against_slaps
    ends = [id(each) for link in mirrored for each in link]
    apart = [link for link in mirrored if all(ends.count(id(each)) == 1 for each in link)]
    digits = [link[0].finger % 5 for link in apart]
    return [link for link, digit in zip(apart, digits, strict=True) if digits.count(digit) > 1]


def _swapped_hands(links: list[Link]) -> Iterator[Finding]:
    if links:
        shown = "; ".join(f"{_named(first)} is {_named(second)}" for first, second in links[:2])
        more = f"; and so for {len(links) - 2} more" if len(links) > 2 else ""
        yield (
            Mistake.HANDS_SWAPPED,
            {each.finger for link in links for each in link},
            f"the hands are swapped: {shown}{more}",
        )


def _misplaced(first: Features, second: Features) -> Finding:
    fingers, same = {first.finger, second.finger}, f"{_named(first)} is {_named(second)}"
    if second.box and not first.box:
        return Mistake.OUT_OF_SEQUENCE, fingers, f"a print is out of sequence with the slap: {same}"
    return Mistake.REPEATED_FINGER, fingers, f"one finger is given for two positions: {same}"


def _unlike_the_slap(loaded: LoadedModel, prints: Sequence[Features], links: list[Link]) -> Iterator[Finding]:
    """Single prints that are plainly not the slap's finger at their position, and match no other either."""
    explained = {each.finger for link in links for each in link}
    clear = [each for each in prints if each.finger and each.finger not in explained and each.quality >= VERY_CLEAR]
    for single in (each for each in clear if not each.box):
        cut = [each for each in clear if each.box and each.finger == single.finger]
        if cut and all(loaded.scorer.score(single.template, each.template) < SURELY_OTHER for each in cut):
            reason = f"a print is out of sequence with the slap: {_named(single)} is not {_named(cut[0])}"
            yield Mistake.OUT_OF_SEQUENCE, {single.finger}, reason


def _named(each: Features) -> str:
    return f"{in_words(each.finger)} of {each.source}"
