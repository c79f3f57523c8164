"""Turning text into words, indexing them, and ranking what matches.

A search goes through these stages, which `results` drives:

    text/                           one analysis of text into words, for index and query alike
    index                           FTS5 lists the rows that hold each word; a table gives stems
    query, vocabulary, period       each word of a query becomes its stored forms and stand-ins
    candidates, postings, filters   all rows of a rare term, and a bounded part of a common one's
    subjects, roles, paths, links   the relations that the query asks about
    ranking, decay, succession      a rough score for all, a full one for the best, newer first
    snippets, related, past         what the reply shows

`listing` serves a query with no words, and `matches` a caller that needs to know how good one is.
"""
