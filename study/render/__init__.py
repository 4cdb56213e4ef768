"""Tables, figures and reports. Knows only tidy frames."""
