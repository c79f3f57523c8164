"""The words of a query that say nothing of what is sought, in languages other than English."""

from collections.abc import Set
from functools import cache

from mms.search.text.english import STOP_WORDS
from mms.search.text.words import fold

# A language to a paragraph. None of these is dropped from the index.
_LISTS = """
    der die das den dem des ein eine einen einem einer und oder ist sind war hat haben wer was wie
    wo wann warum welche welcher welches ich du er sie es wir mein meine von mit zu zum zur auf für
    im am bei über

    le la les un une des du de et ou est sont que qui quoi quel quelle quels quelles où quand
    comment pourquoi je tu il elle nous vous ce mon ma mes sa ses au aux en dans sur pour avec par

    el la los las un una de del y o es son está qué quién cuál cuándo dónde cómo por para con en al
    yo mi mis su sus se lo le

    o os um uma de do da dos das e ou é são está que quem qual quando onde como por para com em na
    nos nas eu meu minha seu sua se

    il lo la le gli un una di del della e o è sono che chi quale quando dove come perché per con da
    nel nella io mio mia suo sua si

    de het een en of zijn van met op voor wie wat waar wanneer hoe waarom ik mijn je hij zij

    и а или но в во на с со у к о об от из по за для до ли же бы это что кто где когда как какой
    какая какое какие почему я ты он она мы вы они мой моя мои мне меня его её есть был была было

    في من إلى عن مع و أو ما ماذا هو هي هل أين متى كيف لماذا هذا هذه الذي التي أنا كان

    का की के को में से पर ने और या है हैं था थी थे क्या कौन कहाँ कहां कब कैसे कैसा कैसी क्यों मैं मेरा मेरी मेरे यह वह
"""


def stop_words_among(words: Set[str]) -> Set[str]:
    """One word in Latin letters may be English too (die, son), so it takes two of a language."""
    found = words & STOP_WORDS
    for language in _languages():
        if (shared := words & language) and (len(shared) > 1 or not min(shared).isascii()):
            found |= shared
    return found


@cache
def _languages() -> list[frozenset[str]]:
    return [frozenset(fold(text).split()) - STOP_WORDS for text in _LISTS.split("\n\n")]
