"""Faults that a user can mend. Their messages name the cause and the fix, and never hold patient data."""


class UserError(Exception):
    """Shown as one message, without a traceback."""

    is_passing = False
    """Whether the same input may well work next time."""


class PassingError(UserError):
    """A fault of the moment, such as a full disk or a lost worker."""

    is_passing = True
