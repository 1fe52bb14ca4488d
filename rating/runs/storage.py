from tempfile import TemporaryFile
from typing import Any

from django.core.files import File
from django.core.files.storage import Storage

from rating.runs.models import FileChunk

_CHUNK_BYTES = 2**20


class DatabaseStorage(Storage):
    """Keeps uploads and downloads in PostgreSQL, so that servers and workers need no shared disk."""

    def _save(self, name: str, content: "File[Any]") -> str:
        content.seek(0)
        position = 0
        while (data := content.read(_CHUNK_BYTES)) or not position:
            FileChunk.objects.create(name=name, position=position, data=data)
            position += 1
        return name

    def _open(self, name: str, mode: str = "rb") -> "File[Any]":
        if not self.exists(name):
            raise FileNotFoundError(name)
        copy = TemporaryFile()  # noqa: SIM115 - the File closes it.
        chunks = FileChunk.objects.filter(name=name).order_by("position")
        for pk in chunks.values_list("pk", flat=True):
            copy.write(chunks.get(pk=pk).data)
        copy.seek(0)
        return File(copy, name)

    def exists(self, name: str) -> bool:
        return FileChunk.objects.filter(name=name).exists()

    def delete(self, name: str) -> None:
        FileChunk.objects.filter(name=name).delete()
