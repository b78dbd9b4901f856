"""From an element to a slice: the properties asked for, its history, and its text inside a budget."""
