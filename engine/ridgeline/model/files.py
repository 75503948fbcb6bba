"""A model: everything fitted or chosen between an image and a score."""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from ridgeline.errors import RidgelineError
from ridgeline_schemas.model import ModelSpec

SPEC_FILE = "model.json"
BUILT_IN = Path(__file__).parents[1] / "models"
_SPEC = TypeAdapter(ModelSpec)

ALGORITHM = 1
"""The version of the code that makes templates and compares them, whose constants lie outside a model's files.

It rises when new templates can no longer be compared with stored ones. The golden tests show when that happens.
"""


@dataclass(frozen=True)
class Model:
    """A model's files. `load_model` makes them ready to run."""

    folder: Path
    stored: dict[str, Any]  # its model.json, without the defaults that a release may add

    @classmethod
    def find(cls, name: str | PathLike[str] = "default") -> Model:
        """A built-in model by name, or the model in a folder."""
        built_in = {path.stem: path for path in BUILT_IN.glob("*.json")}
        path = built_in.get(name) if isinstance(name, str) else None
        path = path or Path(name) / SPEC_FILE
        try:
            model = cls(path.parent.resolve(), dict(json.loads(path.read_bytes())))
            if model.stored.get("algorithm", ModelSpec.algorithm) > ALGORITHM:
                raise RidgelineError(
                    f"{path} is for algorithm {model.stored['algorithm']}, from a newer Ridgeline; "
                    f"this one runs up to {ALGORITHM}"
                )
            model.files  # noqa: B018  # Reading them checks the fields.
        except FileNotFoundError, NotADirectoryError:
            raise RidgelineError(
                f"{name} is neither a built-in model ({', '.join(sorted(built_in))}) nor a folder with {SPEC_FILE}"
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise RidgelineError(f"{path} does not describe a model: {error}") from None
        return model

    @cached_property
    def spec(self) -> ModelSpec:
        return _SPEC.validate_python(self.stored)

    @property
    def files(self) -> list[str]:
        spec = self.spec
        bare = [spec.bare.projection, *spec.bare.scorers.values()] if spec.bare else []
        return [*self.ridge_files, *spec.classifier_files, *spec.matcher_files, spec.centroids, *bare]

    @property
    def ridge_files(self) -> list[str]:
        """Its ridge networks, the first to be asked first."""
        return [self.spec.ridges, *filter(None, [self.spec.large_ridges])]

    @cached_property
    def digest(self) -> str:
        """A hash of everything that is stored but the name. It is equal for models that give the same results."""
        states = [(path, path.stat()) for path in (self.folder / name for name in self.files)]
        files = tuple((path, state.st_ino, state.st_size, state.st_ctime_ns) for path, state in states)
        return _digest(json.dumps(self.stored | {"name": ""}), files)

    def stands_for(self, other: Model) -> bool:
        """Whether a user who names this model means the other too: it is the same, or another release's of its name."""
        return self.digest == other.digest or (self.folder == BUILT_IN.resolve() and self.spec.name == other.spec.name)

    def changed(self, **fields: Any) -> Model:
        """The same model with these fields of its spec replaced. Nothing is written until it is `saved`."""
        return Model(self.folder, self.stored | to_jsonable_python(fields))

    def copy_files(self, folder: Path) -> Model:
        """Copy the weights to a folder. The copy is not found there until it is `saved`."""
        folder.mkdir(parents=True, exist_ok=True)
        for name in self.files:
            shutil.copyfile(self.folder / name, folder / name)
        return Model(folder, self.stored)

    def saved(self) -> Model:
        (self.folder / SPEC_FILE).write_text(json.dumps(self.stored, indent=1) + "\n", encoding="utf-8")
        return self


@lru_cache(16)
def _digest(spec: str, files: tuple[tuple[Path, int, int, int], ...]) -> str:
    """Hash a description and its files. They are read again only if their state has changed."""
    hashed = sha256(spec.encode())
    for path, *_ in files:
        hashed.update(path.read_bytes())
    return hashed.hexdigest()[:16]
