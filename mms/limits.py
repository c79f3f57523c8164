"""The sizes past which a request is refused. docs/reference.md lists them for users."""

MESSAGE_BYTES = 8 * 1024 * 1024
JSON_DEPTH = 100
NAME_CHARACTERS = 1_024
OBSERVATION_CHARACTERS = 32_768
ITEMS_PER_CALL = 50_000
QUERY_CHARACTERS = 2_000
NOTE_BYTES = 8 * 1024 * 1024
TEXT_FILE_BYTES = 64 * 1024 * 1024  # a list, a table or another tool's export
SESSIONS = 10_000
