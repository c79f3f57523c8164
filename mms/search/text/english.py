"""The English words that say little in a query."""

_STOP_WORDS = """
    a about also am an and any anything are as at be been being both but by can could did didnt
    do does doesnt doing dont for from had has have having he her hers herself him himself his how
    i if in into is isnt it its itself just me might mine much must my myself of on onto or our
    ours please shall she should so some something such than that the their theirs them themselves
    then there these they this those to too us very was wasnt we were what whats when where whether
    which while who whom whose why will with would you your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Words that frame a question more often than they are its subject.
_VAGUE_WORDS = """
    after again all around back before between currently describe described details done during each
    else ever find get gets give go going goes got happen happened info information kind kinds know
    known last likely long look made make makes many mention mentioned more most new no not now off
    often one other out over plan plans recall recent recently regarding related remember remind
    said say show sort still stuff take tell thing things through time type types up way ways went
"""
VAGUE_WORDS = frozenset(_VAGUE_WORDS.split())
