"""Which commands, Python calls and routes have no job."""

import inspect
import re

from typer.main import get_command

import resight
from resight.cli import app
from resight.inference.model import Model
from resight.web.guard import Access
from resight.web.server import create_app

# A command is a thin shell around its Python call, and a decision's route around its method.
_TIMED_THROUGH = {
    "resight.import_checkpoint": "import",
    "Catalog.add_box": "POST /api/decisions/add-box",
    "Catalog.set_box": "POST /api/decisions/set-box",
    "Catalog.reject": "POST /api/decisions/reject",
    "Catalog.use_model": "catalog model",
    "Catalog.identify": "identify",
    "Catalog.search": "search",
    "Catalog.start": "serve",
    "Catalog.describer": "serve",
    "Model.embed_readable": "evaluate",
    "Model.frame_weights": "Model.pool",
}


def uncovered(jobs: list) -> list[str]:
    timed = {re.split(r",| --", job.name)[0] for job in jobs}

    def through(name: str) -> str:
        return _TIMED_THROUGH.get(name) or name.removeprefix("resight.").replace("Catalog.", "catalog ")

    wanted = [*_commands(get_command(app)), *_calls(), *_routes()]
    return [name for name in wanted if name not in timed and through(name) not in timed]


def _commands(group, prefix: str = ""):
    for name, command in group.commands.items():
        yield from _commands(command, f"{name} ") if hasattr(command, "commands") else [prefix + name]


def _calls():
    yield from (f"resight.{name}" for name in resight.__all__ if inspect.isfunction(getattr(resight, name)))
    for owner in (resight.Catalog, Model):
        methods = inspect.getmembers(owner, inspect.isfunction)
        yield from (f"{owner.__name__}.{name}" for name, _ in methods if not name.startswith("_"))


def _routes():
    for path, methods in create_app(None, Access()).openapi()["paths"].items():
        yield from (f"{method.upper()} {path}" for method in methods)
