"""`shortlist run`."""

from typing import Annotated

import typer

from shortlist_cli.commands import import_ as importing
from shortlist_cli.options import Goal, Home, Horizon, Host, HttpPort, Port, RepeatsFlag


def run(
    events: Annotated[list[str], typer.Argument(metavar="EVENTS...", help="Files of events.")],
    items: importing.Items = None,
    users: importing.Users = None,
    maps: importing.Maps = None,
    item_maps: importing.ItemMaps = None,
    event_type: importing.EventType = None,
    timezone: importing.Timezone = None,
    date_order: importing.DateOrder = None,
    time_unit: importing.TimeUnit = None,
    row_order: importing.RowOrder = False,
    decimal: importing.Decimal = None,
    encoding: importing.Encoding = None,
    skip_bad_rows: importing.SkipBadRows = False,
    goal: Goal = None,
    horizon: Horizon = None,
    repeats: RepeatsFlag = None,
    host: Host = None,
    port: Port = None,
    http_port: HttpPort = None,
    home: Home = None,
) -> None:
    """Import, train and serve in one go. `import` and `train` have further options."""
    from shortlist.settings import load_settings
    from shortlist_cli.commands.serve import check_can_listen, serve_all
    from shortlist_cli.commands.train import train_once
    from shortlist_cli.display.terminal import say

    settings = load_settings(home).changed("training", goal=goal, horizon=horizon, repeats=repeats)
    settings = settings.changed("serving", host=host, http_port=http_port)
    check_can_listen(settings, port=port)
    cells = {"timezone": timezone, "date_order": date_order, "time_unit": time_unit, "decimal": decimal}
    importing.import_files(
        settings.changed("importing", **cells, encoding=encoding),
        events=events,
        items=items,
        users=users,
        maps=maps or (),
        item_maps=item_maps or (),
        event_type=event_type,
        row_order=row_order,
        bad_rows=settings.home / importing.BAD_ROWS_FILE if skip_bad_rows else None,
    )
    say("")
    train_once(settings)
    serve_all(settings, port=port)
