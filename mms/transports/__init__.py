"""Moving messages: stdio, Streamable HTTP and HTTP+SSE."""

# How long running calls have to finish once a server is told to stop. Clients that start a server
# kill it about two seconds after asking.
GRACE_SECONDS = 1.0
