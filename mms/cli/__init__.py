"""The command line: flags become settings, and settings build everything below."""
