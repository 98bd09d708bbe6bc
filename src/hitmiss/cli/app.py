"""The `hitmiss` command, and how it ends."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from hitmiss._version import __version__
from hitmiss.cli.declare import Command, Parser, execute
from hitmiss.core.errors import InputError, on_command_line
from hitmiss.core.extras import MissingExtraError
from hitmiss.core.findings import FindingWarning
from hitmiss.core.loading import load
from hitmiss.core.wording import printable
from hitmiss.present.terminal import print_error

_BAD_INPUT, _UNEXPECTED, _INTERRUPTED = 2, 70, 130


class Group(NamedTuple):
    help: str
    commands: Mapping[str, "Group | str"]  # "module.NAME", so that a run loads only its own command


HITMISS = Group(
    "Evaluate classifiers and object detectors.\n\n"
    "The exit status is 0 when done, 1 when a --require fails, and 2 for bad input or usage.",
    {
        "classification": "classification.CLASSIFICATION",
        "detection": "detection.DETECTION",
        "explain": "explain.EXPLAIN",
        "rank": Group(
            "Find the best of several models, and how good it really is.",
            {"classification": "rank.CLASSIFICATION", "detection": "rank.DETECTION"},
        ),
    },
)


def command_at(home: str) -> Command:
    module, _, name = home.partition(".")
    command: Command = getattr(load(f"{__package__}.{module}"), name)
    return command


def _run(entry: Group | str, name: str, words: Sequence[str]) -> None:
    if isinstance(entry, str):
        return execute(command_at(entry), name, words)
    if words and words[0] in entry.commands:
        return _run(entry.commands[words[0]], f"{name} {words[0]}", words[1:])
    if words and words[0] == "--version":
        return print(f"hitmiss {__version__}")
    parser = Parser(name, "COMMAND ...", entry.help)
    parser.add_argument("--version", action="store_true", help="Print the version.")
    listed = parser.add_argument_group("commands")
    for word, one in entry.commands.items():
        about = (command_at(one).run.__doc__ or "") if isinstance(one, str) else one.help
        listed.add_argument(word, help=about.partition("\n")[0])
    if not words:
        parser.exit_with_help()
    if words[0] not in ("-h", "--help"):
        parser.refuse_unknown("command", words[0], list(entry.commands))
    return parser.print_help()


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115 - it was closed, and stays in use to the end
    token = on_command_line.set(True)
    try:
        # Findings are printed in full after the result.
        with warnings.catch_warnings(action="ignore", category=FindingWarning):
            _run(HITMISS, "hitmiss", sys.argv[1:] if arguments is None else arguments)
        sys.exit(0)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except (InputError, MissingExtraError) as error:
        print_error(str(error))
        sys.exit(_BAD_INPUT)
    except MemoryError:
        print_error("The input does not fit in memory. Evaluate tables in pieces with --scheduler local.")
        sys.exit(_BAD_INPUT)
    except OSError as error:
        print_error(f"{printable(error.filename or 'The output')}: {error.strerror or error}.")
        sys.exit(_BAD_INPUT)
    except Exception:
        # Python's own status would be 1, which a build takes for a failed --require.
        import traceback

        with suppress(OSError):
            traceback.print_exc()
        sys.exit(_UNEXPECTED)
    finally:
        on_command_line.reset(token)


def start() -> None:
    """As a process of its own, which may change what a library must leave alone."""
    # NumPy's OpenBLAS would keep the other CPUs spinning for the first tenth of a second.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    gc.set_threshold(50_000)
    try:
        main()
    finally:
        # Spares the last search for garbage, which takes as long as a small evaluation.
        gc.freeze()
