"""The one way from a text to a frozen encoder's vectors."""
