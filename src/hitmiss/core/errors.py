"""The error for bad input, and how messages spell the option that mends it."""

from contextvars import ContextVar

on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


class InputError(ValueError):
    """The input cannot be evaluated. The message says where, what and what to do.

    Parameters
    ----------
    message : str
        As for any `ValueError`.

    Examples
    --------
    >>> import hitmiss as hm
    >>> try:
    ...     hm.binary([1, 0], [0.9])
    ... except hm.InputError as error:
    ...     print(error)
    The lengths differ: truth has 2 rows, scores has 1 row. Each needs one entry for every row.
    """


class NeedsRowsError(InputError):
    """What was asked for cannot be worked out while the rows stay on a Dask cluster."""


def option(name: str, value: object = None) -> str:
    """An option as the reader would type it: `--boxes xyxy` in the command, `boxes='xyxy'` in Python."""
    if on_command_line.get():
        flag = "--" + name.replace("_", "-")
        if value is None or value is True:
            return flag
        from shlex import quote

        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        return f"{flag} {text if text.isalnum() else quote(text)}"
    return f"{name}=" if value is None else f"{name}={value!r}"


def as_groups(heading: str, is_option: bool) -> str:
    """Tables take a heading as `group`; other functions take `groups`."""
    return option("group" if is_option or on_command_line.get() else "groups", heading)


def as_task(task: str) -> str:
    """Ends the advice to evaluate the input as another task."""
    return f"as {task}, with {option('task', task)}" if on_command_line.get() else f"as {task}"
