"""The tools, resources and prompts."""
