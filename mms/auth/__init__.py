"""Who may call over HTTP: named tokens, a fixed token, and OAuth 2.1."""
