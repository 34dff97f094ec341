# Sprag appends this to a Python file of the workspace, followed by a call of it.


def _sprag_wrap(wanted: str, error: str) -> None:
    """Makes the call `wanted` of this file's functions go wrong. With none wanted, it prints every call."""
    import functools
    import os
    import types

    running: list[str] = []

    def wrong(value: object) -> object:
        if error.startswith("="):
            return eval(error[1:])
        step = {"above": 1, "below": -1, "slight": 1e-4}.get(error)
        if error == "kind":
            return int(value) if isinstance(value, bool) else repr(value)
        if step is None or value is None:
            return 0 if value is None else None
        if isinstance(value, bool):
            return not value
        if isinstance(value, (int, float)):
            return value + step
        if isinstance(value, str):
            return {"above": value + "x", "below": value[:-1], "slight": value.swapcase()}[error]
        if isinstance(value, (list, tuple)):
            return {"above": value + value[-1:], "below": value[:-1], "slight": value[::-1]}[error]
        if isinstance(value, dict):
            return {**value, "x": 0} if step > 0 else dict(list(value.items())[:-1])
        return value

    def wrap(name: str, function: types.FunctionType, hidden: int) -> object:
        def is_wanted(call: str) -> bool:
            if not wanted:
                os.write(2, f"\nsprag-call {call[:200]}\n".encode(errors="replace"))
            return call[:200] == wanted

        @functools.wraps(function)
        def wrapped(*args: object, **kwargs: object) -> object:
            if running:
                return function(*args, **kwargs)
            running.append(name)
            try:
                shown = [*map(repr, args[hidden:]), *(f"{key}={value!r}" for key, value in kwargs.items())]
                call = f"{name}({', '.join(shown)})"
                try:
                    value = function(*args, **kwargs)
                except Exception:
                    if not is_wanted(call):
                        raise
                    if error == "kind":
                        raise RuntimeError from None
                    return None
                # A method's result depends on its object too, so the result tells its calls apart.
                return wrong(value) if is_wanted(f"{call} == {value!r}" if hidden else call) else value
            finally:
                running.pop()

        return wrapped

    for name, value in list(globals().items()):
        if name.startswith("_") or getattr(value, "__module__", None) != __name__:
            continue
        if isinstance(value, types.FunctionType):
            globals()[name] = wrap(name, value, 0)
        elif isinstance(value, type):
            for method, function in list(vars(value).items()):
                if isinstance(function, types.FunctionType) and method not in ("__init__", "__repr__"):
                    setattr(value, method, wrap(f"{name}.{method}", function, 1))
