class Error(Exception):
    """What the command line would report: the cause, and in `hint` the remedy."""

    def __init__(self, what: str, hint: str = "") -> None:
        super().__init__(what, hint)
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.args[0]}\n  hint: {self.hint}" if self.hint else str(self.args[0])
