"""`lookalike download`."""

import shutil

from lookalike.cli.options import Options, UserPath


class Download(Options):
    """Fetch every published model that serving can need, so that it then works offline."""

    output: UserPath | None = None
    """Also copy them into this folder, for the --backbone-dir of another machine."""

    def cli_cmd(self) -> None:
        from lookalike.models.towers.source import SERVED_FILES, hub_file
        from lookalike.whole_files import whole_file

        for place, file in SERVED_FILES.items():
            path = hub_file(file)
            if self.output:
                with path.open("rb") as source, whole_file(path := self.output / place) as copy:
                    shutil.copyfileobj(source, copy)
            print(path)
