"""The log as the trainer reads it: the task, the vocabularies, and the windows with their labels."""
