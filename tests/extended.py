"""A server whose source has been added to, as a contributor would add to it."""

import shutil
from pathlib import Path

from tests.servers import Server

ROOT = Path(__file__).parents[1]


def extended_server(folder, changes):
    """`changes` maps a path under the project's root to the text of a new file, or to a function of its old text.

    All else is linked, not copied, so the compiled kernels are shared.
    """
    source = folder / "source"

    def mirror(path):
        if not any(Path(changed).is_relative_to(path) for changed in changes):
            (source / path).symlink_to(ROOT / path)
        elif (ROOT / path).is_dir():
            (source / path).mkdir(parents=True)
            for entry in (ROOT / path).iterdir():
                mirror(path / entry.name)
        else:
            shutil.copy(ROOT / path, source / path)

    source.mkdir()
    for package in ("clusterwise", "service", "worker"):
        mirror(Path(package))
    for path, change in changes.items():
        (source / path).write_text(change((source / path).read_text()) if callable(change) else change)
    server = Server(folder / "server")
    server.options["cwd"] = source
    server.options["env"]["PYTHONPATH"] = str(source)
    return server
