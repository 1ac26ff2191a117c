"""`warden relay`, which forwards webhooks to Pub/Sub. The application is in `warden/web/relay.py`."""

from typing import Any

import click

from warden.cli import options


@click.command()
@click.option("--topic", required=True, metavar="NAME", help="The alert topic: projects/PROJECT/topics/NAME.")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a sender's credential."
)
@options.port
@options.config
def relay(topic: str, host: str, port: int, **flags: Any) -> None:
    """Take any sender's webhook, and publish it to a Pub/Sub topic."""
    from warden.web.starting import stoppable_start

    with stoppable_start():
        from warden.assembly.pubsub import build_relay_checks, open_topic
        from warden.telemetry.logs import start_logging
        from warden.web.listening import listen
        from warden.web.relay import create_relay, run

        settings = options.settings_from(flags)
        start_logging(settings.telemetry.log_format, settings.telemetry.log_level)
        checks = build_relay_checks(settings)
        with listen(host, port, checks) as listener:
            app = create_relay(open_topic(settings, topic), checks, settings.intake.requests_per_second)
            run(app, listener)
