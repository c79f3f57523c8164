"""`mms hook`: putting memories into a conversation when its client reports an event."""
