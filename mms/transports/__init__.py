"""Moving messages: stdio, Streamable HTTP and HTTP+SSE."""
