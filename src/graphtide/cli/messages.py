"""Notes and errors on stderr, in the terms of the command line."""

import logging
import re
import sys

_IN_PYTHON = re.compile(r" \(in Python, (?:[^()]|\([^()]*\))*\)")
# Where the library refuses a keyword, the user typed a flag.
_KEYWORD = re.compile(r"^[a-z_]+(?= is (?:['(\d-]|nan|inf))|(?<=has no option )[a-z_]+")
_PASSWORD = re.compile(r"(postgres[\w+]*:/+[^:/\s]*:).*(?=@)|(\bpassword=)[^&\s]+")
_RENAMED = {
    "n_components": "--dimensions",
    "n_walks": "--walks",
    "n_samples": "--samples",
    "n_landmarks": "--landmarks",
    "n_jobs": "--jobs",
    "n_repeats": "--splits",
    "p": "-p",
    "q": "-q",
}
_ALIKE = (
    "bipartite date_order decimal delimiter direction encoding format method objective order "
    "among before recipe relation repeats since smoothing walk_length window"
)
_FLAGS = _RENAMED | {name: "--" + name.replace("_", "-") for name in _ALIKE.split()}


def for_commands(message: str) -> str:
    """Return a message of the library with flags in place of Python's keywords.

    >>> for_commands("n_walks is 0; pass --sheet (in Python, sheet=).")
    '--walks is 0; pass --sheet.'
    >>> for_commands("order is a folder.")
    'order is a folder.'
    """
    message = without_passwords(_IN_PYTHON.sub("", message))
    return _KEYWORD.sub(lambda found: _FLAGS.get(found[0], found[0]), message)


def without_passwords(message: str) -> str:
    """Hide the password of a database URL, which messages quote if it stands in the wrong place.

    >>> without_passwords("postgresql://ann:p@ss@db/shop does not exist")
    'postgresql://ann:***@db/shop does not exist'
    >>> without_passwords("postgresql:/db/shop?password=secret does not exist")
    'postgresql:/db/shop?password=*** does not exist'
    """
    return _PASSWORD.sub(lambda found: f"{found[1] or found[2]}***", message)


def say(message: str, prefix: str = "") -> None:
    if sys.stderr:  # It is None if it was closed, and `print` would then write among the data.
        print(prefix + for_commands(message), file=sys.stderr, flush=True)


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        say(record.getMessage(), prefix)
