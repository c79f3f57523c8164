"""Comparing a fact with an earlier one: does it deny it, replace it or repeat it?

The hard part is telling a change from a list. "Lives in Porto" then "Lives in Glasgow" is a
change, and "Speaks French" then "Speaks Portuguese" is not, though both pairs differ in their last
word alone. So a likeness of wording is never enough. There must be a sign that the thing has one
value at a time (a number, a status, a known verb, "the X is Y"), or the later fact must itself say
that something is over. Every verdict is a guess, to be shown and never acted on.
"""

from itertools import takewhile
from typing import Literal, NamedTuple

from mms.search import statement_words as lexicon
from mms.search.statements import Statement as Statement
from mms.search.statements import is_past_tense, is_topical, topic_of

_STATES = lexicon.UNFINISHED | lexicon.FINISHED
_LIGHT_WORDS = topic_of(lexicon.LIGHT_WORDS)
_INTENTIONS = topic_of(("decided", "planning", "wants", "considering", "going"))
_VALUE_WORDS = 8  # a longer ending is a remark
_MEASURES = ("number", "time")
_QUALIFIERS = frozenset(("for", "in", "on", "when", "at", "during", "with"))


class Verdict(NamedTuple):
    type: Literal["potential_contradiction", "potential_change", "potential_duplicate"]
    reason: str
    # Nothing says that the thing has one value, so a third fact of the kind makes them a list.
    may_be_list: bool = False


_CHANGED = Verdict("potential_change", "They give different values for the same thing.")
_CHANGED_OR_LIST = _CHANGED._replace(may_be_list=True)
_ENDED = Verdict("potential_change", "The later one says that this has ended or changed.")
_REPEATED = Verdict("potential_duplicate", "They say the same in nearly the same words.")


def replaces(earlier: Statement, later: Statement) -> bool:
    """Whether the later fact seems to make the earlier one untrue."""
    verdict = compare(earlier, later)
    return verdict is not None and verdict.type != "potential_duplicate"


def compare(earlier: Statement, later: Statement) -> Verdict | None:
    if not (earlier.words and later.words):  # an emoji, say
        return None
    if not later.may_bear_on(earlier):
        return None
    if earlier.is_denial != later.is_denial:
        if word := _denial(*sorted((earlier, later), key=lambda each: len(each.denials))):
            reason = f'They are about the same thing, but only one says "{word}".'
            return Verdict("potential_contradiction", reason)
    elif earlier.topic == later.topic and earlier.ended == later.ended:
        return _same_topic(earlier, later)
    if _ends(earlier, later) or _finishes(earlier, later):
        return _ENDED
    if earlier.is_denial or later.is_denial:
        return _changed_value(earlier, later) if _has_label(earlier) else None
    if _adds_little(earlier, later):
        return _same_topic(earlier, later)
    for rule in _changed_kind, _changed_value, _changed_word, _changed_measure, _altered, _rival:
        if verdict := rule(earlier, later):
            return verdict
    return None


def _same_topic(earlier: Statement, later: Statement) -> Verdict | None:
    """A repeat is settled by deleting one side, so any doubt is a reason not to call it one."""
    if earlier.denials != later.denials or earlier.nuances != later.nuances:
        return None
    if _trade_places(earlier.words, later.words):
        return None if "from" in earlier.bag else _CHANGED  # there and back are two journeys
    return _REPEATED


def _trade_places(first: list[str], second: list[str]) -> bool:
    """As in "Prefers tea to coffee" and "Prefers coffee to tea these days"."""
    once = [w for w in first if first.count(w) == second.count(w) == 1]
    reordered = [w for w in second if w in once]
    start, end = _shared_start(once, reordered), _shared_start(once[::-1], reordered[::-1])
    old, new = once[start : len(once) - end], reordered[start : len(once) - end]
    if not (old and is_topical(old[0]) and is_topical(new[0])):
        return False
    # old is A, a pivot, B; and new is B, the pivot, A.
    a_size, b_start = len(new) - new.index(old[0]), old.index(new[0])
    a, pivot, b = old[:a_size], old[a_size:b_start], old[b_start:]
    return new == b + pivot + a and not lexicon.SYMMETRIC.issuperset(pivot)


def _denial(affirming: Statement, denying: Statement) -> str | None:
    """The word by which one fact denies the other."""
    one, other = affirming.topic - _INTENTIONS, denying.topic - _INTENTIONS
    shared = len(one & other)
    smaller, larger = sorted((len(one), len(other)))
    # One may add detail, but if each names something of its own they are about different things.
    if shared == 0 or shared < smaller or larger > (2 * shared if shared > 1 else 1):
        return None
    own = denying.denials - affirming.denials
    start = next(place for place, word in enumerate(denying.words) if word in own)
    # "Likes tea but not coffee" denies only the coffee.
    named = [w for w in denying.words[start:] if is_topical(w) and w not in lexicon.HEADWORDS]
    return denying.words[start] if topic_of(named[:1]) <= affirming.topic else None


def _adds_little(earlier: Statement, later: Statement) -> bool:
    smaller, larger = sorted((earlier.topic, later.topic), key=len)
    return smaller < larger and len(smaller) * 5 >= len(larger) * 4


def _ends(earlier: Statement, later: Statement) -> bool:
    """As in "Uses npm", then "Switched from npm to pnpm"."""
    ended = later.ended - _LIGHT_WORDS
    if not ended or not ended <= earlier.topic or ended & earlier.ended or earlier.is_denial:
        return False
    if earlier.is_event and not (
        earlier.ended or earlier.single_valued or earlier.words[0] in _STATES
    ):
        return False
    # A fact that is mostly about other things only mentions it in passing.
    return len(earlier.topic - later.topic) <= 3 + len(ended)


def _finishes(earlier: Statement, later: Statement) -> bool:
    """As in "Login bug is open", then "Login bug was fixed"."""
    unfinished = earlier.bag & lexicon.UNFINISHED
    goes_on = later.bag & lexicon.UNFINISHED and later.words[0] not in lexicon.FINISHED
    if not unfinished or later.is_denial or goes_on:
        return False
    task = topic_of(earlier.bag - unfinished) - _LIGHT_WORDS
    is_done = not later.bag.isdisjoint(lexicon.FINISHED) or is_past_tense(later.words[0])
    return (
        is_done and bool(task) and task <= later.topic and earlier.bag.isdisjoint(lexicon.FINISHED)
    )


def _changed_kind(earlier: Statement, later: Statement) -> Verdict | None:
    """As in "Lives in Leeds", then "Moved to Bristol"."""
    if not (earlier.single_valued and later.single_valued):
        return None
    (*about, old), (*also_about, new) = earlier.single_valued, later.single_valued
    return _CHANGED if about == also_about and not (old <= new or new <= old) else None


def _has_label(statement: Statement) -> bool:
    return bool(statement.link) and statement.words[statement.link or 0] in lexicon.LABEL_MARKS


def _changed_value(earlier: Statement, later: Statement) -> Verdict | None:
    """One subject with two values: "Rent is 950", then "Rent rose to 1,050"."""
    if not (earlier.link and later.link):
        return None
    subject = earlier.words[: earlier.link]
    if not topic_of(subject) or topic_of(subject) != topic_of(later.words[: later.link]):
        return None
    old, new = earlier.written[earlier.link + 1 :], later.written[later.link + 1 :]
    shared = [word.lower() for word in old[: _shared_start(old, new)]]
    old, new = old[len(shared) :], new[len(shared) :]
    old_topic, new_topic = (topic_of(map(str.lower, value)) for value in (old, new))
    if not (old and new) or old_topic == new_topic or _differ_in_scope(old, new):
        return None
    is_label = _has_label(earlier) and _has_label(later)
    if is_label and (subject[-1] in lexicon.LIST_LABELS or earlier.is_event):
        return None
    if not lexicon.MANY_VALUED.isdisjoint((subject[0], *shared)):
        return None
    is_attribute = lexicon.ATTRIBUTES.intersection((subject[0], earlier.grammar[earlier.link - 1]))
    if is_attribute or (is_label and subject[-1] in lexicon.ATTRIBUTES):
        return _CHANGED
    kinds = _kind(old), _kind(new)
    if kinds[0] == kinds[1] and kinds[0] in ("number", "time", "state"):
        return None if shared and shared[-1] in lexicon.NUMBERED else _CHANGED
    if later.words[later.link] in lexicon.ALTERATIONS and kinds[0] == kinds[1]:
        return _CHANGED
    if (
        later.says_now
        and kinds[0] == kinds[1]
        and _are_brief(old, new)
        and (shared or kinds[0] == "name")
    ):
        return _CHANGED
    # A thing is in one place at a time. A person, who has a bare name, may be in several clubs.
    is_thing = len(subject) > 1 or earlier.content.startswith("The ")
    if is_thing and all(it.words[(it.link or 0) + 1] in lexicon.PLACES for it in (earlier, later)):
        return _CHANGED_OR_LIST if kinds[0] == kinds[1] and _are_brief(old, new) else None
    if is_label:
        return _CHANGED_OR_LIST if max(len(old), len(new)) <= 3 else None
    # "The capital of Peru is", "is a citizen of" and "was founded by" each expect one answer.
    is_definite = (not shared and earlier.content.startswith("The ") and "of" in subject) or (
        shared[-1:] in (["of"], ["by"])
    )
    is_named = (
        "name" in kinds and "other" not in kinds and (old[0][0].isupper() or new[0][0].isupper())
    )
    return _CHANGED_OR_LIST if (is_definite or is_named) and _are_brief(old, new) else None


def _changed_word(earlier: Statement, later: Statement) -> Verdict | None:
    """The same sentence but for one stretch: "Has 2 children", then "Has 3 children"."""
    start = _shared_start(earlier.words, later.words)
    end = _shared_start(earlier.words[start:][::-1], later.words[start:][::-1])
    old, new = (each.written[start : len(each.words) - end] for each in (earlier, later))
    if not (old and new and start + end):
        return None
    before, after = ["", *earlier.words[:start]], [*earlier.words[start + len(old) :], ""]
    if start > 2 and before[-1] == "of" and f"the {before[-2]} of" in earlier.content:
        return _CHANGED_OR_LIST if _are_brief(old, new) else None
    if earlier.is_event or later.is_event:
        return None
    if _has_label(earlier) and earlier.words[(earlier.link or 0) - 1] in lexicon.LIST_LABELS:
        return None
    kind = _kind(old) if len(old) == len(new) == 1 and _kind(old) == _kind(new) else None
    if (earlier.link or -1) >= start:  # the subjects differ, which only one release at a time may
        return _CHANGED if kind == "number" and after[-2] in lexicon.IN_FORCE else None
    if kind == "number":
        is_which = before[-1] in lexicon.NUMBERED or f"#{old[0]}" in earlier.content
        if (is_which or after[0] == "has") and not later.says_now:
            return None
        return _CHANGED if before[-1] in lexicon.ATTRIBUTES else _CHANGED_OR_LIST
    is_alike = start > (earlier.link or -1) + 1 and (end or len(new) == len(old))
    if later.says_now and is_alike and _are_brief(old, new):
        return _CHANGED
    is_tool = before[-1] in ("uses", "use", "using", *lexicon.DECISIONS) and after[0] in (
        "for",
        "as",
    )
    return (
        _CHANGED_OR_LIST if is_tool or (start and kind == "time" and before[1] != "has") else None
    )


def _changed_measure(earlier: Statement, later: Statement) -> Verdict | None:
    """One opening, then other amounts or times: "Swims on Mondays", "Swims on Fridays at 7"."""
    if earlier.is_event or later.is_event or _has_label(earlier):
        return None
    start = _shared_start(earlier.words, later.words)
    if max(len(earlier.words), len(later.words)) > start + _VALUE_WORDS:
        return None
    opening = earlier.words[:start]
    old, new = (list(takewhile(_is_no_aside, it.words[start:])) for it in (earlier, later))
    if not (topic_of(opening) and old and new) or opening[0] == "has" or "年" in old:
        return None
    kind = _kind(old)
    if kind != _kind(new) or kind not in _MEASURES or _differ_in_scope(old, new):
        return None
    if opening[-1] in lexicon.NUMBERED or f"#{old[0]}" in earlier.content:
        is_reached = opening[-1] in lexicon.STAGES and opening[-2:-1] in (["on"], ["in"])
        return _CHANGED_OR_LIST if is_reached and len(old) == len(new) == 1 else None
    # Beyond the measures, one may say more than the other, but not something else.
    first, second = (topic_of(w for w in it if _kind([w]) not in _MEASURES) for it in (old, new))
    is_same_thing = (first <= second or second <= first) and ("for" in old) == ("for" in new)
    return _CHANGED_OR_LIST if is_same_thing and set(old) - set(new) else None


def _is_no_aside(word: str) -> bool:
    return word not in lexicon.ASIDES


def _rival(earlier: Statement, later: Statement) -> Verdict | None:
    """As in "Engaged to Kim", then "Married Kim in June": two states that rule each other out."""
    if not (earlier.state and later.state):
        return None
    (old, subject), (new, also_subject) = earlier.state, later.state
    if old == new or lexicon.ALTERNATIVES[old] != lexicon.ALTERNATIVES[new]:
        return None
    rest, more = earlier.topic - topic_of([old]), later.topic - topic_of([new])
    return _CHANGED if subject == also_subject and rest <= more else None


def _altered(earlier: Statement, later: Statement) -> Verdict | None:
    """As in "Uses PostgreSQL 14", then "Upgraded to PostgreSQL 16": some of it stays the same."""
    if later.says_now and earlier.link and not (later.link or later.is_event):
        # "Payment provider is Braintree", then "Now using Adyen as the payment provider".
        subject = topic_of(earlier.words[: earlier.link])
        return _CHANGED if len(subject) > 1 and earlier.topic & later.topic == subject else None
    if not later.altered or earlier.is_event or later.ended:
        return None
    kept, new = later.altered & earlier.topic, later.altered - earlier.topic
    if len(later.altered) > 2 * _VALUE_WORDS:
        return None
    if _has_number(new) and not _has_number(earlier.topic - kept):
        return None
    return _ENDED if new and len(new) <= 2 * len(kept) else None


def _has_number(topic: frozenset[str]) -> bool:
    return any(word[0].isdigit() for word in topic)


def _are_brief(*values: list[str]) -> bool:
    """A value is a name or a few words. More than that is a remark."""
    return all(sum(w.islower() and is_topical(w) for w in value) <= 3 for value in values)


def _shared_start(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(first), len(second)))


def _kind(value: list[str]) -> str:
    """What sort of value the words start with."""
    start = [word.lower() for word in value[:2]]
    if start == ["not", "started"] or (_STATES.intersection(start) and start != ["planned", "for"]):
        return "state"
    for word in value:
        lower = word.lower()
        if lower in lexicon.CALENDAR:
            return "time"
        if lower.removeprefix("v")[:1].isdigit() or lower in lexicon.NUMBER_WORDS:
            return "number"
        if word[0].isupper():
            return "name"
        if is_topical(lower) and lower not in ("planned", "scheduled", "due", "set"):
            break
    return "other"


def _differ_in_scope(old: list[str], new: list[str]) -> bool:
    """Whether each value is for a case of its own: "30 s for reads" and "5 s for writes"."""

    def scope(value: list[str]) -> frozenset[str]:
        start = next((n for n, w in enumerate(value) if n and w in _QUALIFIERS), len(value))
        is_value = not topic_of(map(str.lower, value[:start])) or _kind(value[start:]) != "other"
        return frozenset() if is_value else topic_of(map(str.lower, value[start:]))

    first, second = scope(old), scope(new)
    return not (first <= second or second <= first)
