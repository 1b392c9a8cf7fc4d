"""Commands that can be pasted into the user's shell."""

import os
import re
import shlex
import sys
from collections.abc import Iterable

# PowerShell would read 007 as a number, and split -x.y in two.
_PLAIN_ON_WINDOWS = re.compile(r"[A-Za-z_.\\/][\w.\\/:=-]*|--?[A-Za-z][\w-]*", re.ASCII)


def users_shell() -> str:
    """posix, cmd or powershell. On Windows, Git Bash sets MSYSTEM, and only the Command Prompt sets PROMPT."""
    if sys.platform != "win32" or "MSYSTEM" in os.environ:
        return "posix"
    return "cmd" if "PROMPT" in os.environ else "powershell"


def shell_command(words: Iterable[str], shell: str) -> str:
    if shell == "posix":
        return shlex.join(words)
    return " ".join(_quoted_for_windows(word, shell) for word in words)


def for_users_shell(recorded: str) -> str:
    """Commands are recorded with POSIX quotes, which Windows's Command Prompt does not take."""
    return "\n".join(shell_command(words, users_shell()) for words in recorded_commands(recorded))


def recorded_commands(recorded: str) -> list[list[str]]:
    """A line ends only outside quotes, and each begins with the program's name."""
    lines: list[list[str]] = []
    words = shlex.split(recorded)
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if not lines or (word, following) == ("surveytopics", "report"):
            lines.append([])
        lines[-1].append(word)
    return lines


def _quoted_for_windows(word: str, shell: str) -> str:
    """Double quotes wherever they will do, since both of Windows's shells take them."""
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if shell == "powershell":
        return "'" + re.sub("['‘’]", r"\g<0>\g<0>", word) + "'" if re.search('[$`"“”„]', word) else f'"{word}"'
    escaped = re.sub(r'(\\+)("|%|$)', r"\1\1\2", word).replace('"', '""')
    return '"' + escaped.replace("%", '"^%"') + '"'
