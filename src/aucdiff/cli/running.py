"""How a command runs: its two streams, and its exit status on bad input, Ctrl-C or a crash."""

import errno
import gc
import io
import os
import shlex
import signal
import sys
import threading
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TextIO

import click

from aucdiff.data.roles import flag_of
from aucdiff.errors import DataWarning, InputError, for_command

# A pipeline reads 1 as "the model is not good enough", so nothing else may end with it.
NOT_MET, BAD_INPUT, CRASHED, INTERRUPTED = 1, 2, 3, 130
_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_ARGUMENTS = "aucdiff.arguments"

# What writing to a closed pipe raises: the second on Windows.
_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)


def show(text: str, *, for_programs: bool = False) -> None:
    """People get their terminal's encoding. Programs get UTF-8, whatever the locale."""
    _write(sys.stdout, text, "utf-8" if for_programs else None)


def tell(text: str) -> None:
    """Everything but results goes to standard error."""
    _write(sys.stderr, for_command(text), None)


def streams_are_one() -> bool:
    """Whether results and messages go to the same terminal, pipe or file."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:  # a stream in memory
        return False


def _write(stream: TextIO, text: str, encoding: str | None) -> None:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        print(text.removesuffix("\n"), file=stream, flush=True)
    except OSError as error:
        # Python flushes again at exit, which must not fail too.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        # A reader that has seen enough, as `head` does, changes neither the report nor the gate.
        if stream is sys.stdout and error.errno not in _CLOSED_PIPE:
            raise


class GuardedGroup(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """click would keep the last of two values for an option, and say nothing."""
        ctx.meta[_ARGUMENTS] = list(args)
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            own = click.Context(command, ctx, name, resilient_parsing=True)
            _, _, given = command.make_parser(own).parse_args(list(rest))
            for option, count in Counter(given).items():
                is_single = isinstance(option, click.Option) and not option.is_flag
                if count > 1 and is_single and not option.multiple:
                    raise click.UsageError(
                        f"{option.opts[0]} takes one value, but is given {count} times.", own
                    )
        return name, command, rest

    def invoke(self, ctx: click.Context) -> object:
        # Else the threads of NumPy's and SciPy's BLAS each spin for 0.1 s on being loaded.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
        # On a small file, much of a run would go on searching the imported libraries for cycles.
        ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        ctx.call_on_close(gc.freeze)  # which spares them the last searches, too
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except InputError as error:
            status, message = BAD_INPUT, f"Error: {_refusal(error, ctx)}"
        except ImportError as error:
            status, message = BAD_INPUT, f"Error: {error}"
        except OSError as error:
            subject = f"{error.filename}: " if error.filename else ""
            status, message = BAD_INPUT, f"Error: {subject}{error.strerror or error}"
        except MemoryError:
            status = CRASHED
            message = "Error: out of memory. For files this large, try --dask local."
        except KeyboardInterrupt:
            status, message = INTERRUPTED, "Interrupted."
        except Exception:
            status, message = CRASHED, f"{traceback.format_exc()}This is a fault in aucdiff."
        tell(message)
        ctx.exit(status)


def _refusal(error: InputError, ctx: click.Context) -> str:
    """The message, and if it suggests options, the whole command with them."""
    if not error.suggested:
        return error.message
    replaced = {flag_of(name) for name, _ in error.suggested}
    words, given = ["aucdiff"], iter(ctx.meta[_ARGUMENTS])
    for word in given:
        if word.partition("=")[0] not in replaced:
            words.append(word)
        elif "=" not in word:
            next(given, None)  # its value
    for name, value in error.suggested:
        words += [flag_of(name), value] if value else [flag_of(name)]
    lead = "With the first answer to each, the command is:"
    return f"{error.message}\n\n{lead}\n  {shlex.join(words)}"


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """Let Ctrl-C end the process, for work that leaves nothing to tidy.

    Python's own handler would wait for a sort or a compiled loop to return.
    """
    ours = threading.current_thread() is threading.main_thread()
    ours &= signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def watched() -> Iterator[list[str]]:
    """Announce compiling, and hold warnings back. On leaving, the list has each one's text."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught, _announcing_compilation():
        warnings.simplefilter("always", DataWarning)
        yield messages
    messages += dict.fromkeys(str(warning.message) for warning in caught)


@contextmanager
def _announcing_compilation() -> Iterator[None]:
    """Explain the wait of a first run, to someone who is watching."""
    if not sys.stderr.isatty():
        yield
        return
    from numba.core import event

    class Announcer(event.Listener):
        unsaid = threading.Lock()

        def on_start(self, _: event.Event) -> None:
            if self.unsaid.acquire(blocking=False):
                tell("Compiling for this machine, which takes a few seconds the first time.")

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
