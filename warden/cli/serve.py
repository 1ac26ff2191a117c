"""`warden serve`, the long-running service.

The socket is opened before the fleet is built, so that a taken port or a missing credential fails at once.
"""

from typing import Any

import click

from warden.cli import options


@click.command()
@options.source
@options.engine
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs `auth` in warden.yaml."
)
@options.port
@click.option("--subscription", metavar="NAME", help="Also pull alerts from this Pub/Sub subscription.")
def serve(host: str, port: int, subscription: str | None, **flags: Any) -> None:
    """Take alerts over HTTP, open pull requests, verify them, and serve the dashboard."""
    from warden.web.starting import stoppable_start

    with stoppable_start():
        from warden.assembly.auth import build_checks
        from warden.assembly.notifiers import start_telemetry
        from warden.assembly.pubsub import with_subscription
        from warden.assembly.service import build_service
        from warden.web.listening import listen
        from warden.web.server import check_estates, run

        settings = with_subscription(options.settings_from(flags), subscription)
        start_telemetry(settings)
        checks = build_checks(settings.auth)
        with listen(host, port, checks) as listener:
            service = build_service(settings)
            check_estates(service)
            run(service, listener, checks)
