"""Text analysis: splitting, folding and stemming. Nothing here touches the memory."""
