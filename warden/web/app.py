"""Builds the FastAPI application of `warden serve`: every router, behind one `AccessMiddleware`.

The service's background work starts and stops with the application.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from warden.assembly.auth import RouteAuth, build_checks
from warden.assembly.service import Service
from warden.web import actions, api, dashboard, description, forge_events, intake, login, metrics, work
from warden.web.framework import plain_app
from warden.web.middleware import AccessMiddleware
from warden.web.sessions import Sessions
from warden.web.sites import Site


def create_app(service: Service, checks: RouteAuth | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with ExitStack() as stack:
            stack.enter_context(service.running())
            yield
            await asyncio.to_thread(stack.close)

    checks, site = checks or build_checks(service.settings.auth), Site(service.settings.notify.public_url)
    token_login = checks.operator.token_login if checks.operator else None
    sessions = Sessions(token_login, site, service.fleet.store) if token_login else None
    app = plain_app(lifespan=lifespan, **description.OPTIONS)
    app.state.service = service  # for the header of an error page
    description.describe_credentials(app)
    app.add_middleware(AccessMiddleware, checks, site, sessions)
    for router in (
        intake.routes(service),
        forge_events.routes(service),
        work.routes(service),
        metrics.routes(service),
        login.routes(sessions),
        actions.routes(service),
        api.routes(service),
        dashboard.routes(service),
    ):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.router.default = dashboard.with_missing_page(app.router.default)
    return app
