import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

DUMPS = sorted(Path(__file__).parent.glob("*.sql.xz"))


def restore(site, dump, then=""):
    """Gives the site a released database, with the SQL of `then` run on it behind the triggers."""
    with closing(sqlite3.connect(file := site.home / "ratebook.sqlite3")) as database:
        database.executescript(lzma.decompress(dump.read_bytes()).decode())
        alter(site, then)
    return file


def alter(site, sql):
    with closing(sqlite3.connect(site.home / "ratebook.sqlite3")) as database:
        triggers = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        dropped = "".join(f"DROP TRIGGER {name};" for name, _ in triggers)
        database.executescript(f"{dropped}{sql};{';'.join(created for _, created in triggers)}")
