"""tomak's errors. Each is also the built-in error that a caller would expect."""


class TomakError(Exception):
    """The base of every error that tomak raises."""


class InvalidValueError(TomakError, ValueError):
    """An argument or setting has a value that cannot work."""


class InvalidTypeError(TomakError, TypeError):
    """An argument has the wrong type, or a text is not valid Unicode."""


class FormatError(InvalidValueError):
    """A file is damaged, or is not what it was taken for."""


class IdOverflowError(TomakError, OverflowError):
    """A number is negative or too large to be a token id."""


class FileError(TomakError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file, folder or Hub repository does not exist."""


class HubError(FileError):
    """The Hub cannot be reached, or refuses access."""


class MissingExtraError(TomakError, ImportError):
    """A feature needs an optional package."""


class TimeLimitError(TomakError, TimeoutError):
    """Work that has no natural bound, such as a backtracking regex, ran past its limit."""
