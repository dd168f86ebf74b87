"""The positions in commands, URLs and code at which a secret is expected.

Every quantifier here is either bounded, or possessive and never retried, so the time is linear in the string's length.
"""

import re
from typing import NamedTuple

from ..regex import compile_lazy_pattern
from .assignments import DOUBLE_QUOTED_PATTERN, SINGLE_QUOTED_PATTERN, WORD_PATTERN
from .names import ContextScore
from .references import REFERENCE_PATTERN

_USERNAME = rf"""(?>{REFERENCE_PATTERN}|[^\s:/"'{{`]){{0,200}}+"""
#: The arguments up to a later flag of the same shell command.
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,200}?\s"
_SUDO_WITH_STDIN = r"sudo(?: -[\w-]{1,20}+(?: [^\s-]\S{0,40}+)?){0,4}? (?:-[A-Za-z]{0,4}S[A-Za-z]{0,4}|--stdin)\b"
#: A command that reads a password from standard input.
_PASSWORD_READER = rf"[^\n|]{{0,200}}?(?:--password-stdin|{_SUDO_WITH_STDIN}|passwd --stdin)"

#: `-u` selects an account and its group here. The pattern has no group, so a match only skips the text.
_CONTAINER_USER = r"\b(?:docker|podman)[ -](?:(?!curl)[^\n|;&]|(?<=\\)\n){0,200}?\s(?:-u|--user)[ =]\S"

#: The positions that hold nothing but secrets. Each pattern runs only on a string that contains one of its
#: space-separated triggers, in any letter case. The last group that matched is the secret.
_CERTAIN_PATTERNS = {
    "@": rf"://{_USERNAME}:(?!\d++(?:[?,\"']|\s|$|/(?![^\s/@?]{{1,80}}+@[a-z][\w.-]{{0,200}}+(?<!\.com)(?:[:/]|$|\s))))"
    rf"((?>{REFERENCE_PATTERN}|[^\s@:]|:(?!//)|@(?=[^\s/@\"',]{{0,80}}+@)){{1,400}}+)@"
    r"|://([\w-]{16,200}+)(?::|:x-oauth-basic)?@"
    r"""|(?<![^\s"'=])[\w-]{1,64}+:(?!//)([^\s/@]{1,200}+)@[\w.-]{0,200}+(?::\d++)?/""",
    "@tcp( @unix(": r":([^\s:]{1,200})@(?:tcp|unix)\(",
    "jdbc:oracle sqlplus sqlldr pdp": r"(?:jdbc:oracle:\w{1,9}+:|(?:sqlplus|sqlldr|expdp|impdp) (?:-\w )?)"
    r"\w{1,64}+/([^\s@]{1,200}+)",
    "-u curl": rf"""{_CONTAINER_USER}|(?<!\S)(?:-[A-Za-z]{{0,5}}[uU] ?|--(?:proxy-)?user[ =])"""
    r"""(?!["']?(?:\d++:\d|root:root\b|\+|\w++://))"""
    rf"""(?:"{_USERNAME}:({DOUBLE_QUOTED_PATTERN})|'{_USERNAME}:({SINGLE_QUOTED_PATTERN})|{_USERNAME}:{WORD_PATTERN})""",
    "mysql mariadb": rf"\b(?:mysql|mariadb){_SAME_COMMAND}-p{WORD_PATTERN}",
    "sshpass mongo login": rf"\b(?:sshpass|mongo(?:sh|dump|restore)?(?= -)|login(?= ))"
    rf"{_SAME_COMMAND}-p ?{WORD_PATTERN}",
    "redis-cli": rf"redis-cli{_SAME_COMMAND}-a {WORD_PATTERN}",
    "sqlcmd bcp zip": rf"\b(?:sqlcmd|bcp|(?:un)?zip)(?= ){_SAME_COMMAND}-P ?{WORD_PATTERN}",
    "7z rar": rf"\b(?:7z[az]?|(?:un)?rar)(?= ){_SAME_COMMAND}-h?p{WORD_PATTERN}",
    "ldap": rf"\bldap[a-z]{{3,7}}(?= ){_SAME_COMMAND}-w ?{WORD_PATTERN}",
    "lftp smb rpcclient": rf"""\b(?:lftp|smb[a-z]{{3,7}}|rpcclient)(?= ){_SAME_COMMAND}(?:-[uU] ?|--user[ =])"""
    rf"""["']?[\w.\\/@${{}}-]{{1,100}}+[,%]{WORD_PATTERN}""",
    ".login(": rf"""\.login\([^,()\n]{{1,200}}+, ?(?=["']){WORD_PATTERN}""",
    "-stdin sudo": rf"""(?:echo (?:-[ne] )?|printf (?:["']%s(?:\\n)?["'] )?)"""
    rf"(?=[^\n|]{{1,400}}+\|{_PASSWORD_READER}){WORD_PATTERN}",
    "<<<": rf"\b{_SUDO_WITH_STDIN}[^\n|;&<]{{0,200}}+<<< ?{WORD_PATTERN}",
    "openssl": rf"\bopenssl{_SAME_COMMAND}-[kK] {WORD_PATTERN}",
    "pass:": rf"""(?<!\S)-pass(?:in|out|word)? ["']?pass:{WORD_PATTERN}""",
    "chpasswd": rf"""echo (?=[^\n|]{{1,400}}+\|[^\n|]{{0,40}}chpasswd)["']?{_USERNAME}:{WORD_PATTERN}""",
    "config": rf"config(?:ure)? set [\w.]{{0,40}}(?:secret_access_key|token|password) {WORD_PATTERN}",
    "password identified": rf"(?i:\bpassword|identified by) '({SINGLE_QUOTED_PATTERN})'",
    "auth": rf"""[aA]uth=?\(["'][^"'\n]{{0,200}}+["'], ?(?=["']){WORD_PATTERN}""",
    "bearer": r"\b[Bb]earer ((?![a-z]++\b(?![\d_-]))[\w.~+/=-]{8,}+|\{\{[^{}\n]{1,400}+\}\})",
    "uthorization:": r"""["'](?:Proxy-)?[Aa]uthorization: ?(?!(?i:bearer|basic|token|bot) )[\w-]++ ([^"'\n]++)""",
    "machine": r"\bmachine \S{1,200}+\s{1,40}+login \S{1,200}+\s{1,40}+password (\S++)",
    "curl": r"""\s-u ["']?([\w-]{16,}+):["']?(?!\S)""",
    "cookie:": r"""[Cc]ookie: ?(\w[^"'\n]*+)""",
    "</": r"<(?:\w{1,20}+:)?\w{0,20}?(?i:password|secret|token|api_?key)(?: [^<>]{0,300}+)?>"
    r"(?:<!\[CDATA\[([^<>]++)>|([^<>]++)</)",
    "sig= ignature= _auth_crypt=": r"[?&](?:sig|(?:X-\w{3,4}-)?[Ss]ignature|_auth_crypt)="
    rf"""((?>{REFERENCE_PATTERN}|[^\s&"'])++)""",
    "hooks": r"(?:hooks\.slack\.com/\w{1,20}+|discord(?:app)?\.com/api/webhooks/\d{1,30}+)/([\w/-]{10,}+)",
    "office.com": r"webhook\.office\.com/webhookb2/([\w@/-]{10,}+)",
    ":aa": r"(?<!\d)(\d{6,12}+:AA[\w-]{30,}+)",
    "private": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----\s*+((?>[^-]|-(?!----))++)",
    "credentials": rf"""credentials["']?:[\s{{#]{{1,80}}+"""
    rf"""(?:[^\n,]{{1,80}}+,?[\s#]{{1,80}}+){{0,3}}?["']?key["']?: ?{WORD_PATTERN}""",
}
#: The positions that hold secrets and other values alike: a password flag of any command that also has a user flag,
#: the argument of `login`, a line of `.pgpass`, `user/password@host`, the end of a webhook's URL, and an OAuth code.
_AMBIGUOUS_PATTERNS = {
    "-u": rf"(?<!\S)(?:-[uU]|--user(?:name)?)[ =]{_SAME_COMMAND}-[pPwW] {WORD_PATTERN}",
    "login": rf"(?<![\w-])login (?:-\S{{1,80}}+ ){{0,4}}(?!-){WORD_PATTERN}",
    ":543 :643 :*:": r"""(?<![^\s"'])[\w.*-]{1,200}+:(?:\d{4}|\*):[\w*-]{1,64}+:[\w*@.-]{1,64}+:([^\s"']++)""",
    "@": r"""(?<![^\s"'=])\w{1,64}+/([^\s/@"']{1,200}+)@(?!sha\d|v?\d|latest|main|master)""",
    "hook": r"""[hH]ooks?(?:\.[\w.-]{1,100}+)?/(?:[\w-]{1,100}+/){0,4}([\w-]{8,}+)(?![\w./-])""",
    "code=": rf"""[?&]code=((?>{REFERENCE_PATTERN}|[^\s&"'])++)""",
}
#: The flags with which commands commonly take a password, among other things.
_WEAK_PATTERNS = {"-p -w": rf"(?<!\S)-[pPwW] (?!-){WORD_PATTERN}"}
#: The triggers of the patterns that match across lines. The others run only on the line of their trigger.
_MULTILINE_TRIGGERS = ("machine", "</", "private", "credentials")


class PositionRule(NamedTuple):
    """The last group that `pattern` matches has the evidence `context`."""

    pattern: re.Pattern[str]
    context: ContextScore
    is_multiline: bool


def _build_position_rules() -> dict[str, list[PositionRule]]:
    """Map each trigger to the rules that it enables."""
    rules_by_trigger: dict[str, list[PositionRule]] = {}
    for context, patterns in (
        (ContextScore.CERTAIN, _CERTAIN_PATTERNS),
        (ContextScore.AMBIGUOUS, _AMBIGUOUS_PATTERNS),
        (ContextScore.WEAK, _WEAK_PATTERNS),
    ):
        for triggers, pattern in patterns.items():
            rule = PositionRule(compile_lazy_pattern(pattern), context, triggers in _MULTILINE_TRIGGERS)
            for trigger in triggers.split():
                rules_by_trigger.setdefault(trigger, []).append(rule)
    return rules_by_trigger


#: A rule can match only a string that contains its trigger when converted to lower case. No trigger has whitespace.
RULES_BY_TRIGGER = _build_position_rules()
