"""Starting and stopping the service."""

import ipaddress
import logging
import os
import secrets
import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

import uvicorn

from ridgeline.errors import RidgelineError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.operations import accounting
from ridgeline.operations.galleries import OpenGallery
from ridgeline.runtime.processors import available_processors
from ridgeline_schemas.registry import Right
from ridgeline_workers import cluster
from ridgeline_workers.partition_servers.supervisor import Supervisor
from ridgeline_workers.service.access import Caller, Tokens
from ridgeline_workers.service.app import application
from ridgeline_workers.service.backend import Backend
from ridgeline_workers.service.gate import Rules
from ridgeline_workers.service.osia.outbound import Outbound
from ridgeline_workers.service.settings import Settings

QUEUE_A_WORKER = 32


def serve(folder: GalleryFolder, settings: Settings, announce: Callable[[str, str | None], None]) -> None:
    """Serve until stopped. Once it is ready, `announce` gets its URL, and the token if one had to be made."""
    folder.catalogue()
    logging.basicConfig(format="%(asctime)s %(message)s")
    own_token, search_token = (os.environ.get(name, "").strip() for name in accounting.TOKEN_VARIABLES)
    if search_token and search_token == own_token:
        raise RidgelineError("RIDGELINE_SEARCH_TOKEN must differ from RIDGELINE_TOKEN")
    full_token, rights = own_token or secrets.token_urlsafe(24), (tuple(Right), (Right.SEARCH,))
    callers = dict(
        zip((full_token, search_token), map(Caller, accounting.TOKEN_VARIABLES, rights, strict=True), strict=True)
    )
    tokens = Tokens(callers, partial(accounting.token_of, OpenGallery(folder.path)))
    workers = settings.workers or available_processors()
    queue = QUEUE_A_WORKER * workers if settings.queue is None else settings.queue
    rules = Rules(tokens, int(1e6 * settings.upload_mb), workers + queue)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings))
        servers = None
        if settings.ray_address:
            stack.enter_context(cluster.joined(settings.ray_address))
            servers = Supervisor(folder, settings.ray_address, settings.replicas)
        backend = Backend(
            folder, workers, 2 * rules.requests, servers, Outbound(settings.osia_hosts, rules.upload_bytes)
        )
        config = _configure(application(backend, rules, settings.samples), settings)
        stack.enter_context(backend.running())
        host, port = listener.getsockname()[:2]
        if not (config.is_ssl or ipaddress.ip_address(host).is_loopback):
            logging.warning("without --tls-certificate, prints and tokens cross the network unencrypted")
        announce(
            f"http{'s' * config.is_ssl}://{f'[{host}]' if ':' in host else host}:{port}",
            None if own_token else full_token,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.create_server((settings.host, settings.port), family=family)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Without it, an answer can wait 40 ms.
    return listener


def _configure(app: object, settings: Settings) -> uvicorn.Config:
    if settings.tls_key and not settings.tls_certificate:
        raise RidgelineError("--tls-key needs --tls-certificate")
    config = uvicorn.Config(
        app,  # type: ignore[arg-type]
        log_level="warning",
        access_log=False,  # Paths hold subjects.
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=20,
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_key,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise RidgelineError(f"the TLS certificate and key cannot be used: {error}") from None
    return config
