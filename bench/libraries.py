"""Compares the built-in sanitisers and guards with the libraries that they describe.

Each model that names characters is run on every ASCII character, alone and inside a few short texts.
`unsafe` marks a model that claims more than its library does, and makes the exit code 1. `differs` marks
any other difference. It needs Node.js and a JDK on PATH, and a folder that is filled like this, on Debian:

    python3 -m venv python
    python/bin/pip install pyyaml django flask ldap3 tornado
    npm install --prefix node escape-html he html-entities lodash mysql mysql2 sqlstring underscore validator
    micromamba create -p "$PWD/goenv" -c conda-forge go-nocgo
    apt-get download python3-ldap libowasp-esapi-java libowasp-encoder-java libspring-core-java \\
        libspring-web-java libcommons-codec-java libcommons-lang-java libcommons-lang3-java \\
        libcommons-text-java golang-github-go-ldap-ldap-dev golang-gopkg-asn1-ber.v1-dev \\
        golang-github-azure-go-ntlmssp-dev golang-golang-x-crypto-dev libservlet-api-java \\
        python3-pyasn1 python3-pyasn1-modules
    for package in *.deb; do dpkg -x "$package" debian; done

Then run `FOLDER/python/bin/python bench/libraries.py FOLDER`. Any other jar goes in `debian/usr/share/java`.

A runner in `libraries/` takes names as arguments, and texts on standard input, one a line, in hex. For each
function that it finds it prints the name, a tab, a label, and a tab before each result: hex, or `!` if the
call failed.
"""

import argparse
import importlib
import itertools
import os
import re
import string
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Model = dict[str, Any]
# What a function gives for each text that it accepts.
Results = dict[str, str]
Difference = tuple[str, str]

RUNNERS = Path(__file__).resolve().with_suffix("")
MODELS = RUNNERS.parents[1] / "crates/evlock-trace/models"
ASCII = "".join(map(chr, range(128)))
FRAMES = ["{}", "a{}b", "{}a", "a{}", "1{}2", "{}1", "1{}", "a{}b.org", "a.org{}", "1.2.3.4{}", "::1%a{}b"]
TEXTS = sorted(
    {frame.format(c) for frame in FRAMES for c in ASCII}
    | {f"a{c}{c}b" for c in ASCII}
    | {"", "a" * 200, "&amp;", "%41", "0x1f", "\u00e9", "\uff1c", "\uff0f", "\uff07"}
)
CHARACTER_FIELDS = {"escapes", "holds", "only", "except", "wraps"}
SPELLINGS = {
    "entity": r"&#?\w+;",
    "percent": r"%[0-9A-Fa-f]{2}",
    "backslash": r"\\(.|x[0-9A-Fa-f]{2})",
    "hex": r"\\(x|u00)[0-9A-Fa-f]{2}",
    "ldap": r"\\[0-9A-Fa-f]{2}",
    "double": r"(.)\1",
    "requote": r"'\".\"'",
    "drop": "",
}
# The second arguments that a model with `optional` speaks of.
OPTIONS: list[bool | str] = [True, False, ""]


def names(model: Model) -> Iterator[str]:
    patterns = model["match"]
    for pattern in (patterns if isinstance(patterns, str) else " ".join(patterns)).split():
        for segments in itertools.product(*(segment.split("|") for segment in pattern.split("."))):
            yield ".".join(segments)


def calls(model: Model) -> Iterator[tuple[str, bool | str | None]]:
    for name in names(model):
        yield name, None
        if "optional" in model:
            options = [each for each in OPTIONS if model["escapes"] == "percent" or not isinstance(each, str)]
            yield from ((f"{name} {option!r}", option) for option in options)


def run(language: str, folder: Path, wanted: list[str]) -> dict[str, dict[str, Results]]:
    share = folder / "debian/usr/share"
    command, variables = {
        "python": (
            [f"{folder}/python/bin/python", f"{RUNNERS}/runner.py"],
            {"PYTHONPATH": f"{folder}/debian/usr/lib/python3/dist-packages"},
        ),
        "javascript": (["node", f"{RUNNERS}/runner.js"], {"NODE_PATH": f"{folder}/node/node_modules"}),
        "java": (["java", f"{RUNNERS}/Runner.java"], {"CLASSPATH": f"{RUNNERS}:{share}/java/*"}),
        "go": (
            [f"{folder}/goenv/bin/go", "run", f"{RUNNERS}/runner.go"],
            {"GOPATH": f"{share}/gocode", "GO111MODULE": "off", "CGO_ENABLED": "0"},
        ),
    }[language]
    given = "".join(f"{text.encode().hex()}\n" for text in TEXTS)
    try:
        printed = subprocess.check_output(
            command + wanted, input=given, text=True, env=os.environ | variables
        )
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"{language}: the runner failed ({type(error).__name__})")
        return {}
    found: dict[str, dict[str, Results]] = {}
    for line in printed.splitlines():
        name, label, *cells = line.split("\t")
        pairs = zip(TEXTS, cells, strict=True)
        results = {text: bytes.fromhex(cell).decode() for text, cell in pairs if cell != "!"}
        # A second argument with which plain text fails is one that the function does not take.
        if "a b" in results or (results and " " not in name):
            found.setdefault(name, {})[label] = results
    return found


def outside(ranges: str, texts: list[str]) -> str:
    held: set[str] = set()
    for first, last in re.findall(r"(.)(?:-(.))?", ranges, re.DOTALL):
        held.update(ASCII[ord(first) : ord(last or first) + 1])
    return "".join(sorted(set("".join(texts)) & set(ASCII) - held))


def changed_by(model: Model, option: bool | str | None) -> set[str]:
    kept = string.ascii_letters + string.digits + model.get("except", "")
    changed = set(model["only"]) if "only" in model else set(ASCII) - set(kept)
    if option is False:
        return changed - set(model["optional"])
    return (changed | set(model["optional"])) - set(option) if isinstance(option, str) else changed


def escaping(model: Model, option: bool | str | None, results: Results) -> Iterator[Difference]:
    changed, quote = changed_by(model, option), model.get("wraps", "")
    bare = {text for text, result in results.items() if not result.startswith(quote)}
    if bare:
        yield "differs", f"adds no quotes around {outside('A-Za-z0-9', [results[text] for text in bare])!r}"
    inner = {text: result if text in bare or not quote else result[1:-1] for text, result in results.items()}
    left = [c for c in sorted(changed) if any(inner.get(text) == text for text in (c, f"a{c}b", f"a{c}{c}b"))]
    if left:
        yield "unsafe", f"leaves {''.join(left)!r}"
    spelled = {c: inner[text][1:-1] for c in ASCII if (text := f"a{c}b") in inner and inner[text] != text}
    if more := "".join(c for c in spelled if c not in changed):
        yield "differs", f"also changes {more!r}"
    usual = re.compile(SPELLINGS[model["escapes"]], re.DOTALL)
    if odd := {c: text for c, text in spelled.items() if c in changed and not usual.fullmatch(text)}:
        yield "differs", f"spells {len(odd)} otherwise, such as {dict(list(odd.items())[-5:])}"
    twice = {c: inner.get(f"a{c}{c}b", "") for c in spelled if c in changed}
    if once := "".join(c for c, text in twice.items() if text == f"a{spelled[c]}{c}b"):
        yield "unsafe", f"changes only the first of {once!r}"


def compare(kind: str, model: Model, option: bool | str | None, results: Results) -> Iterator[Difference]:
    if "escapes" in model:
        yield from escaping(model, option, results)
    if "holds" not in model:
        return
    if kind == "guards":
        texts, verb = [text for text, result in results.items() if result == "true"], "accepts"
    else:
        texts, verb = list(results.values()), "gives"
    if not texts:
        yield "differs", "accepts none of the texts"
    if more := outside(model["holds"], texts):
        yield "unsafe", f"{verb} {more!r}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the libraries are")
    parser.add_argument("--models", type=Path, default=MODELS, help="another folder of models")
    arguments = parser.parse_args()
    yaml = importlib.import_module("yaml")
    counts: Counter[str] = Counter()
    for language in ("python", "javascript", "java", "go"):
        library = yaml.safe_load((arguments.models / f"{language}.yml").read_text())[language]
        cases = [
            (kind, model, name, option)
            for kind in ("sanitisers", "guards")
            for model in library[kind]
            if CHARACTER_FIELDS & model.keys()
            for name, option in calls(model)
        ]
        found = run(language, arguments.folder.resolve(), [name for _, _, name, _ in cases])
        for kind, model, name, option in cases:
            if name not in found and option is None:
                counts["not run"] += 1
                print(f"not run  {language} {name}")
            for label, results in found.get(name, {}).items():
                differences = sorted(compare(kind, model, option, results), reverse=True) or [("agrees", "")]
                counts[differences[0][0]] += 1
                for verdict, detail in differences:
                    print(f"{verdict:8} {language} {name} ({label}) {detail}".rstrip())
    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())))
    raise SystemExit(counts["unsafe"] > 0)


if __name__ == "__main__":
    main()
