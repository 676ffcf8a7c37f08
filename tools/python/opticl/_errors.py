class Error(RuntimeError):
    """Any failure. `parameter` is the first argument that the message names, if it names any."""

    __module__ = "opticl"

    def __init__(self, message: str, parameter: str = "") -> None:
        super().__init__(message)
        self.parameter = parameter


class InputError(Error, ValueError):
    """A failure that the data or the arguments caused."""

    __module__ = "opticl"


class BatchError(InputError):
    """Some items of a batch failed, and the others are done. `failures` has each one's reason by its first input."""

    __module__ = "opticl"
    failures: dict[str, str]


class ResultWarning(UserWarning):
    """A reason why a result may be wrong."""

    __module__ = "opticl"


def refuse(argument: str, reason: str) -> InputError:
    return InputError(f"`{argument}`: {reason}", argument)
