"""The folder of results. `settings.json` lists the files in it that are the command's own."""

import contextlib
import datetime
import importlib.metadata
import json
import os
import platform
import re
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, Self

import jax
import numpy as np
from matplotlib.figure import Figure

from evojax_lib import __version__
from evojax_lib.cli import figures, summary, tables
from evojax_lib.cli.cells import Record
from evojax_lib.cli.checkpoints import without_limits
from evojax_lib.run.files import replacing

FORMAT = 1

_SETTINGS = "settings.json"
_KIND = "evojax-lib results"
# The names that the command may write. No others are ever removed, whatever the settings list.
_NAMES = re.compile(
    r"settings\.json|(runs|summary|ranks)\.csv|cells/\d{4,}\.npz|best-\d{4,}\.(tour|png)"
    r"|(convergence|ecdf|ecdf-problems|fronts|hypervolume)(-\d{1,3})?\.png"
)


class Results:
    """A folder with its settings."""

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self.path, self.settings = path, settings

    @classmethod
    def found(cls, path: Path) -> Self:
        """The results that are in a folder."""
        settings = _stored(path)
        if not settings:
            raise ValueError(f"{path} holds no results. Give the folder of a run's --out.")
        if settings["format"] > FORMAT:
            raise ValueError(
                f"{path} has the newer format {settings['format']}. Upgrade evojax-lib."
            )
        return cls(path, settings)

    def finished(self) -> list[Record]:
        """The cells that have finished; they finish in order."""
        records = []
        for about in self.settings["cells"]:
            if not (path := self.path / about["file"]).exists():
                break
            try:
                with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                    records.append(Record(about, dict(arrays)))
            except (zipfile.BadZipFile, ValueError, EOFError) as error:
                raise ValueError(f"{path} is damaged ({error}). Restore or delete it.") from None
        return records

    def draw(self, records: list[Record]) -> None:
        """Write the figures."""
        for report in figures.REPORTS:
            for name, figure in report(records):
                self.add(name, figure)

    def add(self, name: str, content: bytes | Figure) -> None:
        """Write a file, and list it as the command's own."""
        if name not in self.settings["files"]:
            if (self.path / name).exists():
                raise _in_the_way(self.path / name)
            self.settings["files"].append(name)
            self.write_settings()
        with self._writing(name) as file:
            if isinstance(content, Figure):
                content.savefig(file, format="png")
            else:
                file.write(content)

    def write_settings(self) -> None:
        with self._writing(_SETTINGS) as file:
            file.write(f"{json.dumps(self.settings, indent=2, allow_nan=False)}\n".encode())

    def _writing(self, name: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        return replacing(self.path / name, f".{os.getpid()}.partial")


class Folder(Results):
    """Checks a folder when made, and changes nothing in it until a cell has finished.

    Attributes:
        kept: The cells that the same command finished earlier.
        saved: How many cells the folder holds.
    """

    def __init__(self, path: str, overwrite: bool, about: dict[str, Any]) -> None:
        self.names = [f"cells/{i + 1:04}.npz" for i in range(len(about["cells"]))]
        settings = {
            "kind": _KIND,
            "format": FORMAT,
            "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "finished": False,
            "versions": _versions(),
            **about,
            "cells": [{"file": n, **c} for n, c in zip(self.names, about["cells"], strict=True)],
            "files": [_SETTINGS, "runs.csv", "summary.csv", *self.names],
        }
        super().__init__(Path(path).expanduser(), json.loads(json.dumps(settings)))
        try:
            for folder in (self.path, self.path / "cells"):
                nearest = next(p for p in (folder, *folder.parents) if os.path.lexists(p))
                tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise ValueError(
                f"Cannot write in {nearest}: {error.strerror}. Give --out another folder."
            ) from None
        self.kept: list[Record] = []
        self.overwrite = overwrite or self._continues(_stored(self.path))
        self._replaced()
        self.saved = len(self.kept)
        if self.kept:
            self._write_tables(self.kept, "wb")

    def _continues(self, earlier: dict[str, Any]) -> bool:
        """Whether this command resumes the earlier one. If so, take up its finished cells."""
        ours, checkpoint = self.settings, self.settings["options"]["checkpoint"]
        if any(earlier.get(name) != ours[name] for name in ("format", "dtype", "seeds", "sha256")):
            return False
        if earlier["cells"] == ours["cells"] and (checkpoint or not earlier["finished"]):
            self.settings, self.kept = earlier, Results(self.path, earlier).finished()
            return True
        these, those = (list(map(without_limits, one["cells"])) for one in (ours, earlier))
        return (
            bool(checkpoint) and checkpoint == earlier["options"]["checkpoint"] and these == those
        )

    def _replaced(self) -> list[str]:
        """The earlier results that are in the way. Raises unless they may be replaced."""
        paths = [*self.path.glob("*"), *self.path.glob("cells/*")]
        names = [path.relative_to(self.path).as_posix() for path in paths]
        present = sorted(filter(_NAMES.fullmatch, names))
        own = set(_stored(self.path).get("files", ()))
        if foreign := [name for name in present if name not in own]:
            raise _in_the_way(self.path / foreign[0])
        if present and not self.overwrite:
            raise ValueError(
                f"{self.path} already holds results. Give --out another folder, or add "
                "--overwrite to replace them."
            )
        return present

    def save(self, record: Record, shown: Iterable[tuple[str, Any]]) -> None:
        """Store the next cell, with the files that show its best candidate, by suffix."""
        if not self.saved:
            for name in set(self._replaced()) - {_SETTINGS}:
                (self.path / name).unlink()
            (self.path / "cells").mkdir(parents=True, exist_ok=True)
            self.write_settings()
        for suffix, content in shown:
            self.add(f"best-{self.saved + 1:04}.{suffix}", content)
        with self._writing(self.names[self.saved]) as file:
            np.savez_compressed(file, **record.arrays)  # type: ignore[arg-type]
        self._write_tables([record], "ab" if self.saved else "wb")
        self.saved += 1

    def _write_tables(self, records: list[Record], mode: str) -> None:
        runs = (row for record in records for row in tables.runs(record))
        for name, rows in (("runs", runs), ("summary", map(summary.statistics, records))):
            lines = tables.as_csv(rows, header=mode == "wb")
            with open(self.path / f"{name}.csv", mode) as file:
                file.write(lines)

    def close(self, records: list[Record]) -> None:
        """Draw the cells that were saved, and note whether that was all of them."""
        self.draw(records[: self.saved])
        self.settings["finished"] = self.saved == len(self.names)
        self.write_settings()


def _in_the_way(path: Path) -> ValueError:
    return ValueError(
        f"{path} is in the way, and is not from an earlier run of this command. "
        "Move it, or give --out another folder."
    )


def _stored(folder: Path) -> dict[str, Any]:
    """The settings in a folder; empty unless this command wrote them."""
    try:
        settings = json.loads((folder / _SETTINGS).read_bytes())
        return settings if settings["kind"] == _KIND else {}
    except OSError, ValueError, KeyError, TypeError:
        return {}


def _versions() -> dict[str, str]:
    return {
        "evojax-lib": __version__,
        **{name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "numpy", "optax")},
        "python": platform.python_version(),
        "platform": platform.platform(),
        "device": f"{jax.local_device_count()} x {jax.local_devices()[0].device_kind}",
    }
