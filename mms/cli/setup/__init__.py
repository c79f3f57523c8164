"""`mms setup`: connecting clients, by editing their configuration files."""
