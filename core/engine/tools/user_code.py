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
        if source.endswith(".py"):
            module = _import_file(folder / source)
        else:
            module = importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise _import_error(source, error) from error
    if not hasattr(module, attribute):
        public = [name for name in vars(module) if not name.startswith("_")]
        raise InputError(f"{source} defines no {attribute!r}. {suggest(attribute, public)}")
    return getattr(module, attribute)


def _put_on_path(folder: Path) -> None:
    entry = str(folder.resolve())
    if entry not in sys.path:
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
    while _is_taken_by_another(name, path):
        name += "_"
    if sys.modules.get(name) is not None:
        return sys.modules[name]

    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _is_taken_by_another(name: str, path: Path) -> bool:
    """Whether that is the name of some module other than the file at this path."""
    module = sys.modules.get(name)
    if module is None:
        return name in sys.stdlib_module_names
    file = getattr(module, "__file__", None)
    return file is None or Path(file).resolve() != path


def _import_error(source: str, error: BaseException) -> InputError:
    place = _place_of(error)
    if isinstance(error, InputError):
        return InputError(f"{place}{error}")
    if isinstance(error, ModuleNotFoundError):
        fix = "Check the name, or install it beside Cockpit."
    else:
        fix = "Mend that code."
    return InputError(f"Importing {source} failed: {place}{describe(error)}. {fix}")


def _place_of(error: BaseException) -> str:
    """The last line at a module's top level that the error passed, as `file:line: `."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.name == "<module>":
            return f"{frame.filename}:{frame.lineno}: "
    return ""
