"""Images of real programs, and their way into the lab's node, which has no registry.

Each is the shared file system and a small layer of its own. So a good and a bad release differ only inside
the image, where neither git nor the cluster shows it.
"""

import hashlib
import io
import json
import os
import tarfile
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from warden.domain.errors import LabError
from warden.lab import locks, programs
from warden.lab.commands import run
from warden.lab.node import Node
from warden.lab.programs import Programs
from warden.lab.template import Edit

_MEDIA_TYPE = "application/vnd.oci.image"


@dataclass(frozen=True)
class Image:
    name: str  # with its tag
    command: tuple[str, ...]
    files: Mapping[str, str] = field(default_factory=dict)  # in /app. Java is compiled
    user: str = "root"

    def release(self, tag: str, *edits: Edit) -> Self:
        """The same image under another tag, with these changes to its files."""
        files = dict(self.files)
        for name, old, new in edits:
            if files[name].count(old) != 1:
                raise LabError(f"{name} doesn't hold {old!r} exactly once: give text that does")
            files[name] = files[name].replace(old, new)
        return replace(self, name=f"{self.name.rpartition(':')[0]}:{tag}", files=files)


def load(node: Node, images: Iterable[Image]) -> None:
    """Import those that the node lacks, building the shared file system if this is its first use."""
    wanted = _by_name(images)
    if not wanted:
        return
    base = programs.install()
    label = "Waiting for another import of images"
    with locks.exclusive(base.folder / "import.lock", label=label, seconds=900):
        rows = (line.split() for line in node.ctr("images", "list").splitlines())
        present = {(row[0], row[2]) for row in rows}
        archive = _Archive(base)
        manifests = {name: archive.add(image) for name, image in wanted.items()}
        missing = [each for name, each in manifests.items() if (name, each["digest"]) not in present]
        if not missing:
            return
        file = base.folder / "import.tar"
        try:
            archive.write(file, missing, with_base=base.digest not in node.ctr("content", "list", "--quiet"))
            node.ctr("images", "import", str(file))
        finally:
            file.unlink(missing_ok=True)


def _by_name(images: Iterable[Image]) -> dict[str, Image]:
    found: dict[str, Image] = {}
    for image in images:
        if found.setdefault(image.name, image) != image:
            raise LabError(f"Two different images are named {image.name}: give one another tag")
    return found


class _Archive:
    """An OCI image layout, which containerd imports."""

    def __init__(self, base: Programs) -> None:
        self._base = base
        self._blobs: dict[str, bytes] = {}
        self._architecture = run(["dpkg", "--print-architecture"], env=os.environ).stdout.strip()

    def add(self, image: Image) -> dict[str, Any]:
        """Returns the descriptor of its manifest."""
        own = self._blob("layer.v1.tar", _own_layer(image, self._base))
        shared = {**own, "digest": f"sha256:{self._base.digest}", "size": self._base.layer.stat().st_size}
        configuration = {
            "architecture": self._architecture,
            "os": "linux",
            "config": {
                "Env": [f"PATH={programs.PATH}", "PYTHONUNBUFFERED=1"],
                "Entrypoint": image.command,
                "User": image.user,
                "WorkingDir": "/app",
                "Labels": {"name": image.name},  # gives each tag an image id of its own
            },
            "rootfs": {"type": "layers", "diff_ids": [shared["digest"], own["digest"]]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{_MEDIA_TYPE}.manifest.v1+json",
            "config": self._blob("config.v1+json", json.dumps(configuration).encode()),
            "layers": [shared, own],
        }
        descriptor = self._blob("manifest.v1+json", json.dumps(manifest).encode())
        return {**descriptor, "annotations": {"io.containerd.image.name": image.name}}

    def write(self, file: Path, manifests: list[dict[str, Any]], *, with_base: bool) -> None:
        with tarfile.open(file, "w") as archive:
            _add(archive, "oci-layout", b'{"imageLayoutVersion": "1.0.0"}')
            _add(archive, "index.json", json.dumps({"schemaVersion": 2, "manifests": manifests}).encode())
            for digest, content in self._blobs.items():
                _add(archive, f"blobs/sha256/{digest}", content)
            if with_base:
                archive.add(self._base.layer, f"blobs/sha256/{self._base.digest}")

    def _blob(self, kind: str, content: bytes) -> dict[str, Any]:
        digest = hashlib.sha256(content).hexdigest()
        self._blobs[digest] = content
        return {"mediaType": f"{_MEDIA_TYPE}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}


def _own_layer(image: Image, base: Programs) -> bytes:
    """Cached, because Java takes seconds to compile."""
    key = hashlib.sha256(repr(sorted(image.files.items())).encode()).hexdigest()[:16]
    cached = base.folder / f"app-{key}.tar"
    if not cached.exists():
        with tempfile.TemporaryDirectory(dir=base.folder) as scratch:
            sources, layer = Path(scratch) / "app", Path(scratch) / "layer.tar"
            sources.mkdir()
            for name, text in image.files.items():
                (sources / name).write_text(text)
            if any(sources.glob("*.java")):
                base.compile_java(sources)
            with tarfile.open(layer, "w") as archive:
                for path in sorted(sources.iterdir()):
                    _add(archive, f"app/{path.name}", path.read_bytes())
            layer.rename(cached)
    return cached.read_bytes()


def _add(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    archive.addfile(entry, io.BytesIO(content))
