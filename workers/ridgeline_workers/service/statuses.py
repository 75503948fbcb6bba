"""The HTTP status of each kind of error."""

from ridgeline.errors import ConflictError, GalleryError, NotFoundError, RidgelineError, WorkerError

STATUSES = {
    NotFoundError: 404,
    ConflictError: 409,
    GalleryError: 503,
    WorkerError: 503,
    OSError: 503,
    RidgelineError: 422,
}


def status_of(error: Exception) -> int:
    return next(status for kind, status in STATUSES.items() if isinstance(error, kind))
