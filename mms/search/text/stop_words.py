"""Stop words in languages other than English, which also tell what language a query is in."""

from collections.abc import Set
from functools import cache

from mms.search.text.english import STOP_WORDS
from mms.search.text.words import fold

# A paragraph for each language, after its name in Snowball. The index keeps all these words.
_LISTS = """
    german:
    der die das den dem des ein eine einen einem einer und oder ist sind war hat haben wer was wie
    wo wann warum welche welcher welches ich du er sie es wir mein meine von mit zu zum zur auf für
    im am bei über

    french:
    le la les un une des du de et ou est sont que qui quoi quel quelle quels quelles où quand
    comment pourquoi je tu il elle nous vous ce mon ma mes sa ses au aux en dans sur pour avec par

    spanish:
    el la los las un una de del y o es son está qué quién cuál cuándo dónde cómo por para con en al
    yo mi mis su sus se lo le

    portuguese:
    o os um uma de do da dos das e ou é são está que quem qual quando onde como por para com em na
    nos nas eu meu minha seu sua se

    italian:
    il lo la le gli un una di del della e o è sono che chi quale quando dove come perché per con da
    nel nella io mio mia suo sua si

    dutch:
    de het een en of zijn van met op voor wie wat waar wanneer hoe waarom ik mijn je hij zij

    russian:
    и а или но в во на с со у к о об от из по за для до ли же бы это что кто где когда как какой
    какая какое какие почему я ты он она мы вы они мой моя мои мне меня его её есть был была было

    arabic:
    في من إلى عن مع و أو ما ماذا هو هي هل أين متى كيف لماذا هذا هذه الذي التي أنا كان

    hindi:
    का की के को में से पर ने और या है हैं था थी थे क्या कौन कहाँ कहां कब कैसे कैसा कैसी क्यों मैं मेरा मेरी मेरे यह वह
"""


def stop_words_among(words: Set[str]) -> Set[str]:
    """One word in Latin letters may be English too (die, son), so it takes two of a language."""
    found = words & STOP_WORDS
    for listed in _languages().values():
        if (shared := words & listed) and (len(shared) > 1 or not min(shared).isascii()):
            found |= shared
    return found


def language_of(words: Set[str]) -> str | None:
    """The language of a query, if it has at least two stop words of it and fewer of English."""
    count, language = max((len(words & listed), name) for name, listed in _languages().items())
    return language if count > max(1, len(words & STOP_WORDS)) else None


@cache
def _languages() -> dict[str, frozenset[str]]:
    lists = (text.split(":") for text in _LISTS.split("\n\n"))
    return {name.strip(): frozenset(fold(words).split()) - STOP_WORDS for name, words in lists}
