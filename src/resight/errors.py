"""The error that stands for a user's mistake."""


class InputError(ValueError):
    """Something the user can put right. The command line shows its message alone and exits with 2."""
