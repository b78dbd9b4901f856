"""What stands for the turns that have left the window: whole sentences, and a model's summary."""
