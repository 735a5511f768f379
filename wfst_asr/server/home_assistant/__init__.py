"""Taking names and sentences from a running Home Assistant, and following its changes."""
