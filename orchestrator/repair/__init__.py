"""What admins do to many instances at once, and to processes, topics and messages. One instance takes a command."""
