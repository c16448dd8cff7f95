"""The progress bar, for terminals and notebooks."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

Advance = Callable[[int], None]  # counts finished runs

_QUIET_SECONDS = 0.5  # a sweep that ends sooner needs no bar, nor the time to load one
_REFRESH_SECONDS = 0.2


@contextlib.contextmanager
def progress_bar(total: int, show: bool | None, done: int = 0) -> Iterator[Advance]:
    """Yield a function that counts finished runs. `show=None` shows a slow sweep to whoever is watching."""
    in_notebook = "ipykernel" in sys.modules
    if show is False or (show is None and not (in_notebook or (sys.stderr and sys.stderr.isatty()))):
        yield lambda runs: None
        return
    lock, ended = threading.Lock(), threading.Event()

    def advance(runs: int) -> None:
        nonlocal done
        with lock:
            done += runs

    def watch() -> None:
        if show or not ended.wait(_QUIET_SECONDS):
            _draw(total, lambda: done, ended, transient=not show)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield advance
    finally:
        ended.set()
        watcher.join()


def _draw(total: int, done: Callable[[], int], ended: threading.Event, transient: bool) -> None:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = ("{task.completed:,}/{task.total:,} runs", progress.BarColumn(), progress.TimeRemainingColumn())
    bar = progress.Progress(
        *columns, console=console, auto_refresh=False, transient=transient, redirect_stdout=False
    )
    task = bar.add_task("", total=total, completed=done())
    with contextlib.ExitStack() as stack:
        if console.is_jupyter:  # Rich's own live display would need ipywidgets
            from IPython.display import display

            show = display(bar.make_tasks_table(bar.tasks), display_id=True).update
        else:
            stack.enter_context(bar)
            show = lambda table: bar.refresh()  # noqa: E731
        is_last = False
        while not is_last:
            is_last = ended.wait(_REFRESH_SECONDS)
            bar.update(task, completed=done())
            show(bar.make_tasks_table(bar.tasks))
