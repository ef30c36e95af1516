"""How a request to the service can fail. What it can never accept is a `BadInputError`."""


class ServiceError(Exception):
    """A running service did not do what was asked."""


class ServiceUnavailableError(ServiceError):
    """The service cannot be reached, or cannot answer now. The same call may succeed later."""


class ServiceRefusedError(ServiceError):
    """The service refuses the token, the rig's name, or the request in the rig's present state."""

    def __init__(self, message: str, status: int | None = None, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.may_pass = may_pass
        """The service has asked for the same request again later."""


class NotConfirmedError(ServiceError):
    """The service took an order, but the rig has not carried it out. A shaker may be running."""
