"""Commands that keep running: serve and node."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from ridgeline.runtime.processors import available_processors
from ridgeline_workers.cli import options, output
from ridgeline_workers.service.settings import Settings

Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")]
PemFile = Annotated[Path | None, Option(exists=True, dir_okay=False, help="A PEM file, for HTTPS.")]


def serve(
    gallery: options.GalleryPath,
    host: Annotated[str, Option(help="The address to listen on.")] = Settings.host,
    port: Port = Settings.port,
    create: options.Create = False,
    workers: Annotated[int | None, Option(min=1, help="Worker processes. By default, one a core.")] = None,
    queue: Annotated[int | None, Option(min=0, help="Requests that may wait. By default, 32 a worker.")] = None,
    upload_mb: Annotated[float, Option(min=0.01, max=256, help="The largest request.")] = Settings.upload_mb,
    tls_certificate: PemFile = None,
    tls_key: PemFile = None,
    ray_address: options.RayAddress = None,
    replicas: Annotated[int, Option(min=1, help="On a cluster: nodes that hold each partition.")] = Settings.replicas,
    osia_host: Annotated[
        list[str] | None, Option(metavar="HOST[:PORT]", help="Let OSIA's callbacks and references reach it; repeat.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Serve a gallery over HTTP. RIDGELINE_TOKEN is the token; RIDGELINE_SEARCH_TOKEN is one that may only search."""
    if create:
        options.open_gallery(gallery).folder.create(None)
    settings = Settings(host, port, workers, queue, upload_mb, tls_certificate, tls_key, ray_address, replicas)
    settings = replace(settings, osia_hosts=tuple(osia_host or ()))
    run_service(gallery, settings, as_json)


def run_service(gallery: Path, settings: Settings, as_json: bool) -> None:
    from ridgeline_workers.service import server

    def announce(url: str, token: str | None) -> None:
        if as_json:
            output.json_line({"url": url, "token": token})
        else:
            made = f"Token (set RIDGELINE_TOKEN to choose your own): {token}\n" if token else ""
            print(f"Serving {gallery} at {url}\n{made}Page: {url}/{f'#{token}' if token else ''}", flush=True)

    server.serve(options.open_gallery(gallery).folder, settings, announce)


def node(
    join: Annotated[str | None, Option(metavar="HOST:PORT", help="The head to join. Without it, be the head.")] = None,
    host: Annotated[
        str | None, Option(help="This node's address. By default the one that leads to the head, or loopback.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="The head's port; 0 takes any free one.")] = 6379,
    cpus: Annotated[int | None, Option(min=0, help="For work. With 0, the node gets no partition and no task.")] = None,
    as_json: options.Json = False,
) -> None:
    """Run one node of a Ray cluster, for --ray-address. RAY_AUTH_TOKEN is the cluster's secret."""
    from ridgeline_workers.node import running_node, watch

    cpus = available_processors() if cpus is None else cpus
    with suppress(KeyboardInterrupt), running_node(cpus, join, host, port) as running:
        output.record({"cluster": running.gcs_address, "node": running.node_ip_address, "cpus": cpus}, as_json)
        watch(running)
