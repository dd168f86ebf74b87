"""A model-labelled corpus of secrets and harmless values. `python -m tests.secret_corpus` prints its error rates.

Each line of a corpus file is a template in the context that the preceding `[section]` names. `«kind»` is a secret, and
`⟦kind⟧` a harmless identifier. Both are generated from a seed, so no file contains a credential. `⏎` is a line break.
"""

import json
import re
import string
from base64 import b64encode
from pathlib import Path
from random import Random
from typing import NamedTuple
from uuid import UUID

from daglens.engines.loading import resolve_project
from daglens.resolver.secrets import MASK

ALPHANUMERIC = string.ascii_letters + string.digits
PASSWORD_WORDS = "summer dragon falcon welcome monkey orange castle winter phoenix guitar coffee berlin".split()
LEETSPEAK = str.maketrans("aeios", "43105")
#: A secret counts as shown if this many of its consecutive characters are.
MAX_VISIBLE_LENGTH = 6
SAMPLES_PER_TEMPLATE = 10


class Sample(NamedTuple):
    """`text` in the context `section`. `secret` is empty if `text` is harmless."""

    section: str
    text: str
    secret: str


class ErrorRates(NamedTuple):
    """The samples that are wrong, and the numbers of samples of each label."""

    shown_secrets: list[Sample]
    secret_count: int
    masked_harmless: list[Sample]
    harmless_count: int


def generate_string(random, alphabet, length):
    return "".join(random.choices(alphabet, k=length))


def generate_human_password(random):
    word, other_word = random.sample(PASSWORD_WORDS, 2)
    number = random.choice([random.randint(1, 999), random.randint(1970, 2026)])
    return random.choice([
        f"{word.title()}{number}",
        f"{word.title()}{number}!",
        f"{word}{number}",
        f"{word.title()}{other_word.title()}{number}",
        f"{word.title()}_{number}",
        f"{word.title().translate(LEETSPEAK)}!{number}",
    ])  # fmt: skip


def generate_secret(random, kind):
    length = random.randint(8, 40)
    generators = {
        "alphanumeric": lambda: generate_string(random, ALPHANUMERIC, length),
        "random": lambda: generate_string(random, random.choice([ALPHANUMERIC, ALPHANUMERIC + "-_!@#%^*+"]), length),
        "symbols": lambda: generate_string(random, ALPHANUMERIC + "!#$%&()*+,-./:;<=>?@[]^_{|}~", length),
        "human": lambda: generate_human_password(random),
        "hex": lambda: random.randbytes(random.choice([16, 20, 24, 32])).hex(),
        "base64": lambda: b64encode(random.randbytes(random.choice([16, 24, 32, 64]))).decode(),
        "vendor": lambda: (
            random.choice(["acme_live_", "zz-", "xq1."]) + generate_string(random, ALPHANUMERIC, max(length, 24))
        ),
        "uuid": lambda: str(UUID(int=random.getrandbits(128), version=4)),
        "digits": lambda: generate_string(random, "123456789", 8),
    }
    return generators[kind]()


def generate_identifier(random, kind):
    if kind == "uuid":
        return generate_secret(random, kind)
    alphabet = "0123456789abcdef" if kind.startswith("hex") else ALPHANUMERIC
    return generate_string(random, alphabet, int(kind.lstrip(string.ascii_lowercase)))


def iter_samples(corpus_name):
    random = Random(corpus_name)
    section = ""
    for line in (Path(__file__).parent / f"{corpus_name}.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            section = line.strip("[]")
            continue
        kind = re.search("«(.*?)»", line)
        for _ in range(SAMPLES_PER_TEMPLATE):
            secret = generate_secret(random, kind[1]) if kind else ""
            text = re.sub("⟦(.*?)⟧", lambda match: generate_identifier(random, match[1]), line.replace("⏎", "\n"))
            yield Sample(section, secret.join(re.split("«.*?»", text)), secret)


def build_workflow(sample):
    name, _, value = sample.text.partition("=")
    request = {"method": "GET", "url": "https://example.com", "headers": {name: value}}
    return {
        "env": {"env": [{name: value}], "steps": [{"run": "true"}]},
        "param": {"params": [{name: value}], "steps": [{"run": "true"}]},
        "header": {"steps": [{"action": "http.request", "with": request}]},
        "run": {"steps": [{"run": sample.text}]},
    }[sample.section]


def mask_sample(sample):
    """Return the masked scalars of a workflow that contains `sample`, one per line."""
    project = resolve_project({"a.yaml": json.dumps(build_workflow(sample)).encode()})
    return "\n".join(project.secrets.mask(value).text for value in project.sources["a.yaml"].iter_scalars())


def is_wrong(sample):
    masked_text = mask_sample(sample)
    if not sample.secret:
        return MASK in masked_text
    starts = range(len(sample.secret) - MAX_VISIBLE_LENGTH + 1)
    return any(sample.secret[start : start + MAX_VISIBLE_LENGTH] in masked_text for start in starts)


def measure_error_rates(corpus_name):
    samples = list(iter_samples(corpus_name))
    secrets = [sample for sample in samples if sample.secret]
    harmless = [sample for sample in samples if not sample.secret]
    return ErrorRates(list(filter(is_wrong, secrets)), len(secrets), list(filter(is_wrong, harmless)), len(harmless))
