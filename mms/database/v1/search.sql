-- The search index. All but the synonyms can be rebuilt from the graph.

-- The version of the text analysis that filled the index. No row until the first start.
CREATE TABLE analyser (version TEXT NOT NULL);

-- Which rows hold a word, and no more: mms.search splits, stems and ranks. A row is an
-- observation, an entity's names or an entity's type; mms/search/rows.py gives the ids.
CREATE VIRTUAL TABLE posting USING fts5 (
    words, content = '', detail = none, columnsize = 0, tokenize = "ascii tokenchars '+#.:[]'"
);

-- A view of its every word and row, for checking it.
CREATE VIRTUAL TABLE posting_pair USING fts5vocab (posting, instance);

-- Exactly what the index was given for an entity, which a deletion must repeat.
CREATE TABLE entity_words (
    entity_id INTEGER PRIMARY KEY,
    name_words TEXT NOT NULL,
    type_words TEXT NOT NULL
);

-- For a search with `since` that few observations pass.
CREATE INDEX observation_by_time ON observation (coalesce(updated_at, created_at));

-- Every word in use, for finding other forms, completions and corrections. A count would
-- cost a page per word on every write, so each word names one row that holds it instead, and
-- is looked at again only when that row goes.
CREATE TABLE word (
    word TEXT PRIMARY KEY,
    stem TEXT,  -- null when the word is its own stem
    witness INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX word_by_stem ON word (stem) WHERE stem IS NOT NULL;

-- Each pair is stored both ways round.
CREATE TABLE synonym (
    key TEXT NOT NULL,  -- the stems of the term's words
    term TEXT NOT NULL,
    other TEXT NOT NULL,
    PRIMARY KEY (key, term, other)
) WITHOUT ROWID;
CREATE INDEX synonym_by_term ON synonym (term);
