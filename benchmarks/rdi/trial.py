"""Every arm and seed of every study, several at once on one GPU. Repeat the command until all is done."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.harness import save
from benchmarks.rdi.studies import ARMS, STUDIES

_FIRST_ARM = next(iter(ARMS))


@dataclass(frozen=True)
class Job:
    folder: Path
    study: str
    arm: str
    seed: int

    @property
    def result(self) -> Path:
        return self.folder / f"{self.study}-{list(ARMS).index(self.arm)}-{self.seed}.json"

    @property
    def is_ready(self) -> bool:
        """The first arm trains the cross-entropy stage, from which the others go on."""
        return self.arm == _FIRST_ARM or replace(self, arm=_FIRST_ARM).result.exists()

    def start(self, pack: Path, *flags: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "benchmarks.rdi.arm", pack, self.result, self.study, self.arm, str(self.seed)]
        with self.result.with_suffix(".log").open("ab") as log:
            return subprocess.Popen([*command, *flags], stderr=log, env={"OMP_NUM_THREADS": "2"} | os.environ)


def work_until(deadline: float, jobs: list[Job], at_once: int, pack: Path, *flags: str) -> None:
    waiting, running = [job for job in jobs if not job.result.exists()], dict[Job, subprocess.Popen[bytes]]()
    try:
        while time.monotonic() < deadline:
            for job in [job for job in waiting if job.is_ready][: at_once - len(running)]:
                waiting.remove(job)
                running[job] = job.start(pack, *flags)
            if not running:
                return
            time.sleep(0.5)
            for job in [job for job, process in running.items() if process.poll() is not None]:
                failed = running.pop(job).returncode
                ending = job.result.with_suffix(".log").read_text()[-2000:] if failed else job.result.read_text()
                print(f"{job.study}, {job.arm}, seed {job.seed}: {ending}", flush=True)
    finally:
        for process in running.values():
            process.terminate()  # The trainer answers with a checkpoint.
        for process in running.values():
            process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path, help="the file that rdi.pack wrote")
    parser.add_argument("folder", type=Path, help="keeps checkpoints, logs, results and pictures of the masks")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--seconds", type=float, default=570, help="stop after this long")
    parser.add_argument("--at-once", type=int, default=4)
    parser.add_argument("--rehearse", action="store_true", help="ten steps on a few photos, which a CPU can do")
    options = parser.parse_args()
    options.folder /= "rehearsal" if options.rehearse else ""
    options.folder.mkdir(parents=True, exist_ok=True)
    jobs = [
        Job(options.folder, study, arm, seed)
        for study in options.studies
        for arm in STUDIES[study].arms
        for seed in STUDIES[study].seeds
    ]
    flags = ["--rehearse"] if options.rehearse else []
    work_until(time.monotonic() + options.seconds, jobs, options.at_once, options.pack, *flags)
    left = sum(not job.result.exists() for job in jobs)
    print(f"{left} of {len(jobs)} runs are left." if left else "All is done.")
    for study in [] if options.rehearse else options.studies:
        if all(job.result.exists() for job in jobs if job.study == study):
            runs = defaultdict(list)
            for job in [job for job in jobs if job.study == study]:
                runs[job.arm].append(json.loads(job.result.read_text()))
            save(f"rdi-{study}", runs)
    sys.exit(bool(left))


if __name__ == "__main__":
    main()
