"""Leaving private keys and tokens out of imported text.

Whatever is stored may be sent to a model's provider. Only what is plainly a secret is taken out:
a key block, a token with its issuer's prefix, or a random value given to a name such as `api_key`.
"""

import re

from mms.formats.records import Place
from mms.formats.report import Report

MARK = "(secret left out)"

# A key runs to its END line or, if it was pasted without one, to the last line of Base64.
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:[\s>]|\\n)*+(?:(?:Proc-Type|DEK-Info|Version|Comment):.*|[A-Za-z0-9+/=]{16,}+"
    r"|[A-Za-z0-9+/=]++(?=(?:[\s>]|\\n)*+(?:=\S{4}\s*)?-----END)))+"
    r"(?:(?:[\s>]|\\n)*+-----END [A-Z0-9 ]{0,50}-----)?"
)
_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9_-])(?P<secret>
        (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | (?:gh[pousr]|hf|npm|gsk|whsec|shpat|ntn|lin_api|dop_v1|[sr]k_(?:live|test))_[A-Za-z0-9]{20,}
      | (?:github_pat_|glpat-|xox[abeprs]-|xapp-|pypi-Ag|AIza|ya29\.|AGE-SECRET-KEY-)[\w-]{18,}
      | sk-(?=[\w-]{0,200}?[A-Za-z0-9]{16})[\w-]{20,}
      | SG\.[\w-]{16,}\.[\w-]{16,}
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}
      | hooks\.slack\.com/services/[\w/]{20,}
    )""",
    re.VERBOSE | re.ASCII,
)
_NAMED = re.compile(
    r"""(?:(?:token|secret|passw(?:or)?d|(?:api|access|private|secret)[ _-]?key
        |密码|密钥|令牌|パスワード|トークン|APIキー)
        [*`"']{0,3}\ {0,20}(?:[:=：|]|is\ )|bearer\ )[ *`"']{0,20}
    (?P<secret>(?=[\w+/-]{0,80}\d)(?=[\w+/-]{0,80}[a-z])[\w+/-]{16,}+(?:\.[\w+/-]{16,}+)*+=*)
    (?![(\[]|\.\w)""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
_IN_URL = re.compile(r"://[\w.%-]{0,100}:(?P<secret>(?=[^\s@/]{0,200}\d)[^\s@/$<{]{8,200})@\w")
_PLACEHOLDER = re.compile(r"(?i)x{8}|your[_-]|[_-]here$|^(?-i:[A-Z]+(?:_[A-Z0-9]+)+)$")
_KINDS = (_TOKEN, "a token"), (_NAMED, "a token or password"), (_IN_URL, "a password in a URL")


def without_secrets(text: str, place: Place, report: Report) -> str:
    """The text with a mark for each secret, and its lines where they were.

    If `place` has a line, that is the text's first, and each secret is reported by its own.
    """
    for pattern, kind in (_KEY_BLOCK, "a private key"), *_KINDS:
        kept: list[str] = []
        position, line = 0, place.line
        for match in pattern.finditer(text):
            start, end = match.span(match.lastgroup or 0)
            if match.lastgroup and _PLACEHOLDER.search(text[start:end]):
                continue
            line += text.count("\n", position, start)
            report.skipped.add(place._replace(line=place.line and line), kind)
            breaks = text.count("\n", start, end)
            # Inside a list or a quotation, the lines that stand in must stay inside it too.
            margin = re.findall(r"\n[ \t>]*", text[start:end])
            kept += text[position:start], MARK, *margin
            position, line = end, line + breaks
        text = "".join([*kept, text[position:]])
    return text
