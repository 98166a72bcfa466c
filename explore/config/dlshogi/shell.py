"""A pasted command as words and back, whether it was written for sh, cmd or PowerShell."""

import re
from collections.abc import Iterable

_CONTINUATION = re.compile(r"[\\^`][ \t]*\r?\n|(?<!\S)[\\^`](?!\S)")
_QUOTED = r""""[^"]*"|'[^']*'"""
# A backslash is a Windows path's, unless a space follows it.
_TOKEN = re.compile(
    rf"""(?P<comment>\#.*)|(?P<operator>\d?[<>]+&?|[|&;]+|\n)"""
    rf"""|(?P<word>(?:{_QUOTED}|\\ |[^\s"'<>|&;])+)|(?P<unclosed>["'])"""
)
_VARIABLE = re.compile(r"\$[\w{(][\w})]*|%~?\w+%|%%?~?\w$|!\w+!|`.*")
_TYPESET = str.maketrans("“”‘’", "\"\"''", "\ufeff")


def split(command: str) -> tuple[list[str], str]:
    """Its words, and any redirection or pipe that follows them. Raises ValueError."""
    text = _CONTINUATION.sub(" ", command.translate(_TYPESET))
    text = re.sub(r"^\s*[$>&]\s", "", text)  # a prompt, or PowerShell's call operator
    words: list[str] = []
    for token in _TOKEN.finditer(text):
        if token["unclosed"]:
            raise ValueError(f"the quote in {text[token.start() :][:40]} is never closed.")
        if token["word"]:
            words.append(_unquoted(token["word"]))
        elif token["operator"] and words:
            rest = re.sub(r"(?m)^\s*#.*", "", text[token.start() :]).strip()
            if rest and (token[0] in ("\n", ";", "&&") or re.search("[\n;]|&&", rest)):
                raise ValueError(
                    "it holds several commands. Give only the one that starts self-play. "
                    "To continue a line, end it with \\ or ^."
                )
            return words, rest
    return words, ""


def joined(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def _unquoted(word: str) -> str:
    expanded = re.sub(_QUOTED, lambda x: x[0] * x[0].startswith('"'), word)
    if variable := _VARIABLE.search(expanded):
        raise ValueError(f"a shell would replace {variable[0]}. Write its value instead.")
    return re.sub(rf"{_QUOTED}|\\ ", lambda x: " " if x[0] == "\\ " else x[0][1:-1], word)


def _quoted(word: str) -> str:
    """Double quotes mean the same in all three shells, but leave some characters active."""
    if re.search(r"""["$`!]|%\w|\\$""", word):
        return "'" + word.replace("'", """'"'"'""") + "'"
    return word if re.fullmatch(r"[\w./\\:=,+~@%-]+", word) else f'"{word}"'
