"""Makes docs/pictures from real runs of the tutorial's commands. Usage: pictures.py FOLDER_OF_MXVERIFY"""

import html
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
#: A block of commands, and the picture that follows it before the next block.
SHOWN = re.compile(r"```sh\n(.*?)```\n(?:(?:(?!```).)*?\(pictures/(\w+\.svg)\))?", re.DOTALL)
STYLE = re.compile(r"\x1b\[(\d+)m")
COLOURS = {"1": "#fff", "2": "#8b949e", "31": "#ff7b72", "32": "#7ee787", "33": "#e3b341", "36": "#79c0ff"}
COLUMNS, LINE_HEIGHT, LETTER_WIDTH, MARGIN = 124, 17, 7.3, 14


def svg_of(text: str) -> str:
    lines = [
        part
        for line in text.splitlines()
        for part in ([line] if len(STYLE.sub("", line)) <= COLUMNS else textwrap.wrap(line, COLUMNS))
    ]
    body = ""
    for number, line in enumerate(lines, 1):
        pieces = ["0", *STYLE.split(line)]
        spans = (
            f'<tspan fill="{COLOURS.get(code, "#c9d1d9")}">{html.escape(piece)}</tspan>'
            for code, piece in zip(pieces[::2], pieces[1::2], strict=True)
            if piece
        )
        body += f'<text x="{MARGIN}" y="{MARGIN / 2 + number * LINE_HEIGHT}">{"".join(spans)}</text>\n'
    width, height = round(COLUMNS * LETTER_WIDTH) + 2 * MARGIN, len(lines) * LINE_HEIGHT + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" xml:space="preserve"'
        ' font-family="monospace" font-size="12" style="white-space: pre">\n'
        f'<rect width="100%" height="100%" rx="6" fill="#0d1117"/>\n{body}</svg>\n'
    )


def main() -> None:
    path = f"{Path(sys.argv[1]).resolve()}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        for commands, picture in SHOWN.findall((DOCS / "tutorial.md").read_text()):
            for command in commands.splitlines():
                environment = os.environ | {"PATH": path, "FORCE_COLOR": "1"}
                result = subprocess.run(
                    command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
                )
                if picture and command.startswith("mxverify check"):
                    shown = f"\x1b[1m$ {command.partition('  #')[0]}\n{result.stdout}"
                    (DOCS / "pictures" / picture).write_text(svg_of(shown))


if __name__ == "__main__":
    main()
