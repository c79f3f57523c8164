"""What a model is told without asking: when a conversation starts, and at each prompt."""
