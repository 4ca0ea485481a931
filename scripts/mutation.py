"""What `weaken` and `mutate` share: the hunt for a test that each mutant fails.

Every mutant is compiled into one copy of the crate and chosen by an environment variable, so there
is one build for each suite. A mutant meets only the tests that reach it, its last catcher first.
"""

import argparse
import collections
import functools
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Extra RUSTFLAGS, and arguments for `cargo test`.
SUITES = {
    "loom": ("--cfg anychan_loom", "--release --lib --features futures --config profile.release.package.anychan.opt-level=1"),
    "threads": ("", "--lib --test api --test exec --test linearizability --test memory --features futures"),
}

SWITCH = """
/// The chosen mutant, if it is among `numbers`. With none chosen, notes in a file that they were reached.
fn mutant(numbers: std::ops::Range<usize>) -> Option<usize> {
    use std::sync::{LazyLock, atomic::{AtomicBool, Ordering::Relaxed}};
    static CHOSEN: LazyLock<Option<usize>> = LazyLock::new(|| std::env::var("MUTANT").ok()?.parse().ok());
    static NOTED: [AtomicBool; 10_000] = [const { AtomicBool::new(false) }; 10_000];
    if let Some(chosen) = *CHOSEN {
        return if numbers.start <= chosen && chosen < numbers.end { Some(chosen) } else { None };
    }
    if !NOTED[numbers.start].load(Relaxed) && !NOTED[numbers.start].swap(true, Relaxed) {
        let file = std::fs::File::options().append(true).open(std::env::var("REACHED").unwrap());
        let lines: String = numbers.map(|number| format!("{number}\\n")).collect();
        std::io::Write::write_all(&mut file.unwrap(), lines.as_bytes()).unwrap();
    }
    None
}
"""


@dataclass
class Test:
    program: str
    name: str
    seconds: float = 0
    reaches: frozenset = frozenset()

    def passes(self, timeout=None, **variables):
        # A mutant may allocate without end.
        command = ["sh", "-c", 'ulimit -d 6000000; exec "$@"', "sh", self.program, "--exact", self.name]
        env = os.environ | variables
        try:
            return subprocess.run(command, env=env, cwd=ROOT, capture_output=True, timeout=timeout).returncode == 0
        except subprocess.TimeoutExpired:
            return False


def copy_crate(crate):
    shutil.rmtree(crate, ignore_errors=True)
    shutil.copytree(ROOT, crate, ignore=shutil.ignore_patterns("target", ".git"))
    # Shares the built dependencies, so cargo must not mistake the copy for the crate.
    manifest = crate / "Cargo.toml"
    manifest.write_text(re.sub(r'(?m)^(version = "[^"]+)', rf"\1-{crate.parent.name}", manifest.read_text(), count=1))
    with open(crate / "src" / "lib.rs", "a") as lib:
        lib.write(SWITCH)


def cargo(crate, arguments, flags="", target=ROOT / "target"):
    """Returns the programs that cargo built, and the compiler's errors."""
    command = ["cargo", *arguments.split(), "--message-format=json", "--target-dir", target]
    run = subprocess.run(command, cwd=crate, env=os.environ | {"RUSTFLAGS": flags}, text=True, stdout=subprocess.PIPE)
    messages = [json.loads(line) for line in run.stdout.splitlines()]
    errors = [message["message"] for message in messages if message.get("message", {}).get("level") == "error"]
    if not errors:
        run.check_returncode()
    return [message["executable"] for message in messages if message.get("executable")], errors


def build(crate, suite):
    flags, arguments = SUITES[suite]
    target = ROOT / "target" / ("loom" if suite == "loom" else "")
    programs, errors = cargo(crate, f"test --no-run {arguments}", flags, target)
    if errors:
        sys.exit("".join(error["rendered"] for error in errors))
    for program in programs:
        listing = subprocess.check_output([program, "--list", *["models::"] * (suite == "loom")], text=True)
        yield from (Test(program, name) for name in re.findall(r"^(\S+): test$", listing, re.M))


def survey(test):
    """Runs a test with no mutant, to learn its time and which mutants it reaches."""
    with tempfile.NamedTemporaryFile("r") as log:
        start = time.monotonic()
        # Noting what it reaches allocates, which a test may count. So one that fails runs again without.
        if not (test.passes(REACHED=log.name) or test.passes(MUTANT=str(2**31))):
            print(f"left out  {test.name}, which fails without any mutant", flush=True)
            return test
        test.seconds, test.reaches = time.monotonic() - start, frozenset(map(int, log.read().split()))
    return test


def find_catcher(number, tests):
    """The quickest test that fails. A hang counts only if it lasts far longer than the test does."""
    reaching = [test for test in tests if number in test.reaches]
    for test in sorted(reaching, key=lambda test: test.seconds):
        timeout = None if test.name.startswith("models::") else 5 + 20 * test.seconds  # loom sees hangs itself.
        if not test.passes(timeout, MUTANT=str(number)):
            return test.name
    return None


def tell_twins_apart(mutants):
    seen = collections.Counter()
    for number, name in mutants.items():
        seen[name] += 1
        yield number, name if seen[name] == 1 else f"{name} #{seen[name]}"


def main(name, description, plant, needless, suites):
    """`plant` edits a copy of the crate, and returns its mutants' descriptions by number. `needless`
    maps a pattern for those that no test can catch to the reason. Each suite gets the last one's survivors."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="only the mutants whose description matches")
    parser.add_argument("--suite", choices=SUITES, help="only this suite")
    parser.add_argument("--new", action="store_true", help="trust earlier runs, and hunt only what they left")
    parser.add_argument("--all", action="store_true", help="hunt the mutants that are excused, too")
    parser.add_argument("--list", action="store_true", help="list the mutants and run nothing")
    options = parser.parse_args()

    crate, memory = ROOT / "target" / name / "crate", ROOT / "target" / name / "catchers.json"
    copy_crate(crate)
    mutants = dict(tell_twins_apart(plant(crate)))
    chosen = [number for number in mutants if re.search(options.pattern, mutants[number])]
    if not chosen:
        sys.exit(f"no mutant matches {options.pattern!r}")
    if options.list:
        return print(*(mutants[number] for number in chosen), sep="\n")
    reasons = {n: reason for n in chosen for pattern, reason in needless.items() if re.search(pattern, mutants[n])}
    reasons = {} if options.all else reasons
    catchers = json.loads(memory.read_text()) if memory.exists() else {}

    alive = [number for number in chosen if number not in reasons]
    if options.new:
        alive = [number for number in alive if mutants[number] not in catchers]
    programs = functools.cache(lambda suite: list(build(crate, suite)))
    suites = [options.suite] if options.suite else suites
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        # The tests that caught these mutants last time go first, and usually leave none.
        for only_known, suite in itertools.product([True, False], suites):
            known = {catchers.get(mutants[number]) for number in alive}
            if only_known:
                known = {name for name in known if name and name.startswith("models::") == (suite == "loom")}
            if not known:
                continue
            tests = [test for test in programs(suite) if test.name in known or not only_known]
            tests = list(pool.map(survey, tests))
            print(f"{suite}: {len(alive)} mutants against {len(tests)} tests", flush=True)
            hunts = {}
            for number in alive:
                hunters = [test for test in tests if test.name == catchers.get(mutants[number]) or not only_known]
                hunts[pool.submit(find_catcher, number, hunters)] = number
            for hunt in as_completed(hunts):
                if catcher := hunt.result():
                    number = hunts[hunt]
                    print(f"caught    {mutants[number]}\n              by {catcher}", flush=True)
                    alive.remove(number)
                    catchers[mutants[number]] = catcher
                    memory.write_text(json.dumps(catchers, indent=1))

    for number, reason in reasons.items():
        print(f"needless  {mutants[number]}\n              {reason}")
    for number in alive:
        print(f"SURVIVED  {mutants[number]}")
    caught = len(chosen) - len(reasons) - len(alive)
    print(f"{len(chosen)} mutants: {caught} caught, {len(reasons)} needless, {len(alive)} survived")
    sys.exit(bool(alive))
