"""Adding uploads to the catalogue, one after another, in the background."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from resight.catalog.editing import Outcome
from resight.errors import InputError
from resight.workflows.app.background import Progress, Worker, told
from resight.workflows.app.uploads import LIST, Upload
from resight.workflows.catalog import Catalog

State = Literal["open", "waiting", "adding", "added"]
_EXAMPLES = 5


@dataclass(frozen=True)
class Meaning:
    """What the user says about all photos of an upload."""

    folders: Literal["identity", "site", "none"] | None = None  # needed where there are subfolders
    site: str | None = None
    side: Literal["left", "right", "front", "back", "top"] | None = None
    species: str | None = None
    bursts: bool = False  # whether each burst of shots is one encounter


@dataclass(frozen=True)
class Report:
    key: str
    state: State
    photos: int
    subfolders: int
    example_subfolders: list[str]
    progress: Progress | None
    outcome: Outcome | None
    fault: str | None  # why the last try failed; the upload is then open again


@dataclass
class _Job:
    upload: Upload
    state: State = "open"
    meaning: Meaning = field(default_factory=Meaning)
    progress: Progress | None = None
    outcome: Outcome | None = None
    fault: str | None = None
    is_stopped: bool = False


class Intake(Worker):
    def __init__(self, catalog: Catalog) -> None:
        super().__init__()
        self._catalog = catalog
        self.home = catalog.store.home / f"{catalog.path.stem}-photos"
        unfinished = sorted(file.parent for file in self.home.glob(f"*/{LIST}"))
        self._jobs = {folder.name: _Job(Upload(folder)) for folder in unfinished}

    def begin(self) -> Report:
        key = f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}"
        (self.home / key).mkdir(parents=True)
        self._jobs[key] = _Job(Upload(self.home / key))
        return self.report(key)

    def upload(self, key: str) -> Upload:
        return self._job(key).upload

    def add(self, key: str, meaning: Meaning) -> Report:
        job = self._job(key)
        with job.upload.lock:
            if job.state != "open":
                raise InputError(f"This upload is {job.state} already.")
            if not job.upload.names:
                raise InputError("This upload holds no photo.")
            if meaning.folders is None and any(job.upload.subfolders().values()):
                raise InputError("Say what the folders mean: `folders` is identity, site or none.")
            job.upload.is_open = False
            job.meaning, job.fault, job.is_stopped, job.state = meaning, None, False, "waiting"
        self.wake()
        return self.report(key)

    def stop(self, key: str) -> None:
        """The upload is then open again, and adding it once more carries on."""
        self._job(key).is_stopped = True

    def discard(self, key: str) -> None:
        """Forget an upload. Its photos go too, unless the catalogue holds them."""
        job = self._job(key)
        with job.upload.lock:
            if job.state in ("waiting", "adding"):
                raise InputError("These photos are being added. Stop that first.")
            job.upload.is_open = False
            if self._jobs.pop(key, None) and job.state == "open":
                job.upload.finish(self._catalog.store)

    def report(self, key: str) -> Report:
        return _report(key, self._job(key))

    def reports(self) -> list[Report]:
        return [_report(key, job) for key, job in self._jobs.copy().items()]

    def underway(self) -> Progress | None:
        jobs = [job for job in self._jobs.copy().values() if job.state in ("waiting", "adding")]
        steps = [job.progress or Progress(0, len(job.upload.names)) for job in jobs]
        return Progress(sum(step.done for step in steps), sum(step.total for step in steps)) if jobs else None

    def step(self) -> bool:
        job = next((job for job in self._jobs.copy().values() if job.state == "waiting"), None)
        if job is None:
            return False
        job.state = "adding"
        try:
            job.outcome = self._added(job)
        except Exception as fault:
            job.upload.is_open = True
            job.fault, job.progress, job.state = told(fault), None, "open"
        else:
            with suppress(OSError):  # the photos are in, and a spare copy does no harm
                job.upload.finish(self._catalog.store)
            job.state = "added"
        return True

    def _added(self, job: _Job) -> Outcome:
        def on_progress(done: int, total: int) -> None:
            if job.is_stopped or self.stopping.is_set():
                raise InputError("Stopped. Add the photos again to carry on.")
            job.progress = Progress(done, total)

        meaning = job.meaning
        table = job.upload.table(None if meaning.folders == "none" else meaning.folders)
        for column in ("site", "side", "species"):
            if value := getattr(meaning, column):
                table[column] = table[column].fillna(value) if column in table else value
        return self._catalog.add(table, bursts=meaning.bursts, on_progress=on_progress)

    def _job(self, key: str) -> _Job:
        if (job := self._jobs.get(key)) is None:
            raise InputError("There is no such upload. It may have been discarded.")
        return job


def _report(key: str, job: _Job) -> Report:
    folders = sorted(set(filter(None, job.upload.subfolders().values()))) if job.state == "open" else []
    photos = len(job.upload.names)
    return Report(
        key, job.state, photos, len(folders), folders[:_EXAMPLES], job.progress, job.outcome, job.fault
    )
