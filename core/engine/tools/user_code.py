"""Imports the user's own code, named as `file.py:attribute` or `module:attribute`."""

import importlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from agent_cockpit.core.errors import InputError, describe, suggest


def load_attribute(reference: str, folder: Path) -> Any:
    source, _, attribute = reference.rpartition(":")
    if not source:
        raise InputError(f"{reference!r} names no file or module. Write 'agents.py:{reference}'.")
    _put_on_path(folder)
    try:
        is_file = source.endswith(".py")
        module = _import_file(folder / source) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise _import_error(source, error) from error
    if not hasattr(module, attribute):
        public = [name for name in vars(module) if not name.startswith("_")]
        raise InputError(f"{source} defines no {attribute!r}. {suggest(attribute, public)}")
    return getattr(module, attribute)


def _put_on_path(folder: Path) -> None:
    if (entry := str(folder.resolve())) not in sys.path:
        sys.path.insert(0, entry)
    importlib.invalidate_caches()


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        near = suggest(path.name, sorted(file.name for file in path.parent.glob("*.py")))
        raise InputError(f"There is no file {path}. {near or 'Check the path.'}")
    path = path.resolve()
    _put_on_path(path.parent)
    # Under its own name it is the same module that the user's other files import.
    name = path.stem
    while True:
        known = sys.modules.get(name)
        if known is None and name not in sys.stdlib_module_names:
            break
        if Path(getattr(known, "__file__", None) or "").resolve() == path:
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _import_error(source: str, error: BaseException) -> InputError:
    frames = traceback.extract_tb(error.__traceback__)
    top_levels = [frame for frame in frames if frame.name == "<module>"]
    place = f"{top_levels[-1].filename}:{top_levels[-1].lineno}: " if top_levels else ""
    if isinstance(error, InputError):
        return InputError(f"{place}{error}")
    missing = isinstance(error, ModuleNotFoundError)
    fix = "Check the name, or install it beside Cockpit." if missing else "Mend that code."
    return InputError(f"Importing {source} failed: {place}{describe(error)}. {fix}")
