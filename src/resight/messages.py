"""Messages and progress. They go to standard error, so that standard output holds only results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

# Markup is off because messages quote users' names and paths.
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(message)


def fall_silent() -> None:
    _console.quiet = True


def on_terminal() -> bool:
    return _console.is_terminal


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left. Call the yielded function with the amount done and an optional note."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    with Progress(
        *columns, console=_console, transient=True, disable=not on_terminal(), refresh_per_second=2
    ) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note="": bar.update(task, completed=done, note=note)
