"""Why a wait is not over. The type holds the decision to retry."""


class NotYet(Exception):
    """Time may mend it: the thing is absent, or the server is away or busy."""


class Denied(NotYet):
    """The credentials were refused. New IAM grants take a moment to spread, so it is retried briefly."""


class WaitFailed(Exception):
    """Waiting longer is no use, or the time is up."""
