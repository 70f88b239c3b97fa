"""The exceptions."""


class LodestarError(Exception):
    """The base of Lodestar's exceptions."""


class InputError(LodestarError, ValueError):
    """A model, a region, a condition or an option cannot be used."""


class ExportError(InputError):
    """A framework could not export a model, or the export computes something else."""


class CertificateError(LodestarError):
    """A certificate does not prove the condition."""


class UndecidedError(LodestarError):
    """A result that is neither a proof nor a counterexample was used as a bool."""


class TimeLimitError(LodestarError, TimeoutError):
    """The time ran out on a question that has no partial answer."""


class CrashError(LodestarError):
    """The lodestar process could not start, or ended during a call. The next call starts another."""


def from_reply(kind: str, message: str) -> Exception:
    """Return the exception for an error of the protocol."""
    if kind == "timeout":
        return TimeLimitError("the time ran out; raise the timeout, or ask about a smaller region")
    kinds = {"input": InputError, "missing": FileNotFoundError, "rejected": CertificateError}
    return kinds.get(kind, LodestarError)(message)
