"""What has happened in a conversation: its events, the history that they add up to, and their storage."""
