"""Who may call over HTTP: a fixed bearer token, or OAuth 2.1."""
