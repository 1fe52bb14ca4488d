"""The data folder, and the secret key that is generated in it."""

import os
from contextlib import suppress
from pathlib import Path
from secrets import token_urlsafe
from tempfile import NamedTemporaryFile

from platformdirs import user_data_dir


def data_folder() -> Path:
    folder = Path(os.environ.get("RATEBOOK_HOME") or user_data_dir("ratebook")).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def stored_secret_key(folder: Path) -> str:
    path = folder / "secret_key"
    if not path.exists():
        with NamedTemporaryFile("w", dir=folder) as new:
            new.write(token_urlsafe(50))
            new.flush()
            # A link appears whole or not at all, so processes that start together agree on one key.
            with suppress(FileExistsError):
                path.hardlink_to(new.name)
    return path.read_text().strip()
