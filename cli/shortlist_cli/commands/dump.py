"""`shortlist dump`."""

from typing import Annotated, Literal

import typer

from shortlist_cli.options import AsJson, Home
from shortlist_cli.stopping import clean_stop


@clean_stop()
def dump(
    out: Annotated[str, typer.Option("--out", metavar="DIR", help="The folder to write to, here or at s3://.")],
    file_format: Annotated[Literal["parquet", "csv"], typer.Option("--format", help="The files' format.")] = "parquet",
    user: Annotated[str | None, typer.Option("--user", metavar="ID", help="Write only this person's data.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Write the stored events, items and users as files that `import` reads back."""
    from shortlist.io.dump import refuse_to_replace_whole_dump, write_dump
    from shortlist.io.overwriting import refuse_to_empty
    from shortlist.io.transfers import destination
    from shortlist.settings import load_settings
    from shortlist.store import Store
    from shortlist.store.bulk import empty_tables
    from shortlist_cli.display.terminal import print_json, say

    with Store.open(load_settings(home), create=False) as store, destination(out, store.settings.s3) as folder:
        if user is None:
            for table in empty_tables(store):
                name = f"{out.rstrip('/')}/{table}.{file_format}"
                refuse_to_empty(name, store.settings.s3, f"The store has no {table}")
        else:
            refuse_to_replace_whole_dump(out, store.settings.s3)
        written = write_dump(store, folder, file_format, user)
    files = {path.stem: {"file": f"{out.rstrip('/')}/{path.name}", "rows": rows} for path, rows in written.items()}
    if as_json:
        print_json(files)
        return
    for table, file in files.items():
        say(f"Wrote {file['rows']:,} {table} to {file['file']}.")
