"""What can go wrong with a run's folder."""


class ArchiveError(Exception):
    """The folder cannot be read or written: it is damaged, locked, or on a full disk."""


class NotFound(ArchiveError):
    """No run or candidate goes by this name."""


class Locked(ArchiveError):
    """The folder has a writer already."""
