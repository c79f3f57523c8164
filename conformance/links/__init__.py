"""The client's end of each transport. Links carry bytes as given, valid or not."""
