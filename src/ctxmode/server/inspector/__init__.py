"""The inspector: a page that shows what the model saw. `local` and `served` put it behind a login."""
