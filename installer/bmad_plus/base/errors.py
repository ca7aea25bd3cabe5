"""The tool's own errors. Each message names the cause and the remedy."""

import errno

_REMEDIES = {
    errno.ENOSPC: "Free some disk space, then run the command again.",
    errno.EDQUOT: "Free some disk space, then run the command again.",
    errno.EACCES: "Check its permissions, then run the command again.",
    errno.EPERM: "Check its permissions, then run the command again.",
    errno.EROFS: "If an assistant's sandbox protects it, use the MCP tools or ask for write access.",
    errno.ENOTDIR: "A file stands where a folder is needed: move it away.",
    errno.EBUSY: "Close the program that uses it, then run the command again.",
    errno.EEXIST: "Something else stands there: move it away.",
}


class BmadError(Exception):
    """A failure that the user can act on."""


class TooSlowError(Exception):
    """The work would take longer than a hook waits."""


class UnreadableError(BmadError):
    """One file cannot be used. Callers that read many files warn and go on."""


class UntrustedLinkError(UnreadableError):
    """A path passes through a link that came with the repository or an archive, and leaves the project."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause, self.remedy = cause, remedy


class OutOfReachError(UnreadableError):
    """A link or a name stands in the way of a write. All the paths behind it get the same message."""


class EncodingError(BmadError):
    """The new text cannot be written in the file's encoding, or that encoding is not known."""


class ChangedMeanwhileError(BmadError):
    """Another program saved the file while its replacement was being written. That save stays."""


def explain(error: Exception) -> str:
    """Return one or two sentences for the user about any error."""
    if isinstance(error, BmadError):
        return str(error)
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}. {_REMEDIES.get(error.errno or 0, '')}".strip()
    return f"Unexpected {type(error).__name__}: {error}. Set BMAD_PLUS_DEBUG=1 to see where it happened."
