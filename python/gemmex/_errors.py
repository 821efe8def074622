class ArgumentError(TypeError, ValueError):
    """The library refused a call. Its one status covers both dtypes and values."""

    __module__ = "gemmex"


class GradientError(RuntimeError):
    """An operand requires grad, which the call would lose."""
