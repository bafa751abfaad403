"""Filling a template into one HTML file."""

from pathlib import Path

import jinja2

from resight.files import write_text


def write_page(path: Path, template: str, /, **values: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("resight.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.filters["tenths"] = "{:.1f}".format
    page = environment.get_template(template).render(**values)
    # A file name that is not valid Unicode should not cost the user the report.
    write_text(path, page.encode("utf-8", errors="replace").decode("utf-8"))
