"""Write mms/search/text/data/han_variants.txt, which pairs traditional and simplified characters.

    python -m scripts.build_han_variants /usr/share/unicode/Unihan_Variants.txt.bz2 \\
        /usr/share/doc/unicode-data/copyright

Both files come with Debian's unicode-data.
"""

import argparse
import bz2
from collections import defaultdict
from pathlib import Path

from mms.search.text.cjk import VARIANTS

CREDIT = """\
Written by scripts/build_han_variants.py. Don't edit it.
Each line holds a simplified character, then the traditional ones that it stands for.
It may be one of those itself: 里 is 里 in 公里 (kilometre), but 裡 in 這裡 (here).
It is a modified extract of the field kSimplifiedVariant of the Unihan database:
"""


def is_in_everyday_use(character: str) -> bool:
    """The extension blocks would more than double the table, and are hardly used."""
    return "\u4e00" <= character <= "\u9fff"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m scripts.build_han_variants",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("variants", type=Path, help="Unihan_Variants.txt.bz2")
    parser.add_argument("licence", type=Path, help="a file that ends with Unicode's licence")
    options = parser.parse_args()
    lines = bz2.decompress(options.variants.read_bytes()).decode().splitlines()
    traditional: defaultdict[str, str] = defaultdict(str)
    for line in lines:
        if "\tkSimplifiedVariant\t" in line:
            codes = line.replace("kSimplifiedVariant", "").split()
            character, *simplified = [chr(int(code[2:], 16)) for code in codes]
            for other in simplified:
                if all(map(is_in_everyday_use, (other, character))):
                    traditional[other] += character
    source = [line[2:] for line in lines if line.startswith(("# Unicode version", "# ©"))]
    licence = options.licence.read_text("utf-8").partition("COPYRIGHT AND PERMISSION NOTICE")[2]
    heading = [*CREDIT.splitlines(), *source, *licence.splitlines()]
    rows = [f"# {line}".rstrip() for line in heading] + sorted(map("".join, traditional.items()))
    VARIANTS.write_bytes("\n".join([*rows, ""]).encode())


if __name__ == "__main__":
    main()
