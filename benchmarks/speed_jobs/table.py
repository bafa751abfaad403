"""The results as a Markdown table."""

from dataclasses import dataclass, field

from speed_jobs.measuring import Job, Taken

_SLACK, _NOISE_SECONDS = 2, 0.02


@dataclass
class Row:
    job: Job
    taken: list[Taken] = field(default_factory=list)  # small, then 10×
    peers: dict[str, Taken | None] = field(default_factory=dict)  # at the largest size
    failed: bool = False


def markdown(rows: list[Row]) -> str:
    head = ["Job", "Small input", "Small, ms", "10×, ms", "Growth", "Needs", "Peak, MB", "Peers, ms"]
    lines = [head, ["---", "---", *["--:"] * 5, "---"], *map(_cells, rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _cells(row: Row) -> list[str]:
    job = row.job
    start = [f"`{job.name}`", f"{job.size:,} {job.unit}" if job.size else job.unit]
    if row.failed:
        return [*start, "**failed**", *[""] * 5]
    small, large = row.taken[0], row.taken[-1]
    scaled = ["", "", ""]
    if job.size:
        growth = f"{large.seconds / small.seconds:.1f}"
        is_gap = large.seconds > _SLACK * job.needs * small.seconds + _NOISE_SECONDS
        scaled = [_time(large), f"**{growth}**" if is_gap else growth, str(job.needs)]
    installed = sorted((taken.seconds, name) for name, taken in row.peers.items() if taken)
    peers = [
        f"{name} {_time(row.peers[name])} ({seconds / large.seconds:.1f}×)" for seconds, name in installed
    ]
    peers += [f"{name} absent" for name, taken in row.peers.items() if not taken]
    peak = "" if large.megabytes is None else f"{large.megabytes:,.0f}"
    return [*start, _time(small), *scaled, peak, "; ".join(peers)]


def _time(taken: Taken) -> str:
    return f"{1000 * taken.seconds:,.{1 if taken.seconds < 0.01 else 0}f}"
