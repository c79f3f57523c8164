"""HTML inside a note, rewritten as the Markdown that says the same."""

import re

# Anything else in angle brackets is text, such as List<String> or <your-name>.
_INLINE = "a abbr b big cite code del em font i img ins kbd mark s samp small span strong sub sup u"
_BLOCK = (
    "article aside blockquote br caption center dd details div dl dt figcaption figure footer h1 h2"
    " h3 h4 h5 h6 header hr li nav ol p picture section source summary table tbody td tfoot th"
    " thead tr ul"
)
_TAG = re.compile(
    rf"<(?P<closes>/?)(?P<name>{'|'.join(f'{_INLINE} {_BLOCK}'.split())})"
    r"(?P<attributes>\s[^<>]*)?/?>",
    re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""\b(alt|href|src|title)=["']?((?<=")[^"]*|(?<=')[^']*|[^\s>]*)""")
_VERBATIM = re.compile(r"(?is)<(pre|script|style)\b[^<>]*>(.*?)(?:</\1>|\Z)")
_TABLE = re.compile(r"(?is)<table\b.*?(?:</table>|\Z)")
_COMMENT = re.compile(r"(?s)<!--(.*?)(?:-->|\Z)")
_WRAPPER = re.compile(r"(?m)^</?([\w-]+)>$")
_BLOCK_NAMES = frozenset(_BLOCK.split())


def inline_text(tag: str) -> str:
    """What a tag within a line leaves behind."""
    if comment := _COMMENT.fullmatch(tag):
        return f"(comment: {' '.join(comment[1].split())})"
    match = _TAG.fullmatch(tag)
    if not match:
        return tag
    name = match["name"].lower()
    if name in ("s", "del", "code"):
        return "`" if name == "code" else "~~"
    values = [value for _, value in _ATTRIBUTE.findall(match["attributes"] or "")]
    if said := " ".join(value for value in values if value and not value.startswith("data:")):
        return f"({said}) "
    return "\n" if name in _BLOCK_NAMES else ""


def as_markdown(html: str) -> str:
    """Tags that shape blocks become Markdown. Those within a line stay for `inline_text`."""
    parts = _VERBATIM.split(html)
    blocks = [_prose(parts[0])]
    for code, prose in zip(parts[2::3], parts[3::3], strict=True):
        blocks += f"~~~~\n{re.sub('</?code[^<>]*>', '', code).strip()}\n~~~~", _prose(prose)
    return "\n\n".join(blocks)


def _prose(html: str) -> str:
    html = _COMMENT.sub(lambda it: f"\n\n(comment: {' '.join(it[1].split())})\n\n", html)
    html = _TAG.sub(_block_start, _TABLE.sub(_table, html))
    if "<" in html:
        # A made-up tag on a line of its own, such as <important>, labels what it wraps.
        html = _WRAPPER.sub(lambda it: "" if "/" in it[0] else f"\n**{it[1]}**\n", html)
    # HTML's own indentation would make code of it, but that of a nested list must stay.
    return re.sub(r"(?m)^[ \t]++(?![-*+] )", "", html)


def _block_start(tag: re.Match[str]) -> str:
    name = tag["name"].lower()
    if name not in _BLOCK_NAMES or name == "br":
        return tag[0]
    if name in ("summary", "dt"):
        return ":\n\n" if tag["closes"] else "\n\n"
    if tag["closes"]:
        return "\n\n"
    if name[1:].isdigit():
        return f"\n\n{'#' * int(name[1])} "
    return "\n\n- " if name == "li" else "\n\n"


def _table(table: re.Match[str]) -> str:
    before, *rows = re.split(r"(?i)<tr\b[^<>]*>", table[0])
    lines = []
    for row in rows:
        cells = re.split(r"(?i)<t[dh]\b[^<>]*>", row.replace("|", r"\|"))
        bare = (_TAG.sub(_within_cell, cell) for cell in cells[0 if len(cells) == 1 else 1 :])
        lines.append([" ".join(cell.split()) for cell in bare])
    if not lines:
        return before
    if not re.search(r"(?i)<th\b", rows[0]):
        lines.insert(0, [""] * len(lines[0]))
    lines.insert(1, ["-"] * len(lines[0]))
    return f"{before}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines) + "\n"


def _within_cell(tag: re.Match[str]) -> str:
    return " " if tag["name"].lower() in _BLOCK_NAMES else tag[0]
