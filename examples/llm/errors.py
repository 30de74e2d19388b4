class ModelError(Exception):
    """A checkpoint, a prompt or a setting that cannot be used. The message is for the user."""
