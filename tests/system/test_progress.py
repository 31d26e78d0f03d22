"""Long work shows how far it has come: as one bar on a terminal, and as lines in a log."""

import os
import pty
import re
import signal
import subprocess
import termios
import threading
import time

import pytest

import program
import tiny_tasks
from file_server import ISOLATED, FileServer

BAR = r"\[[# ]{12}\] training: \d+%, \w+( \w+)? left; step \d+/"


def shown_until_three_bars(command, ranks, columns):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    launcher = program.mpirun(ranks) if ranks > 1 else []
    words = [str(word) for word in ["timeout", "--foreground", 120, *launcher, *command]]
    options = {"stdin": subprocess.DEVNULL, "env": program.variables({"TERM": "xterm"})}
    with subprocess.Popen(words, stdout=theirs, stderr=theirs, **options) as process:
        os.close(theirs)
        shown = ""
        try:
            while len(re.findall(BAR, shown)) < 3:
                shown += os.read(ours, 65536).decode()
        finally:
            process.send_signal(signal.SIGTERM)
            os.close(ours)
    return shown


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_terminal_gets_one_bar_and_the_log_gets_lines(ranks, tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "lm", 200)
    settings = tiny_tasks.SHAPE | {"task": "lm", "data.train": rows, "train.max_steps": 10**7}
    settings |= {"output_dir": tmp_path / "run", "cache_dir": tmp_path / "cache", "threads": 1}
    settings |= {"data.max_length": 8, "train.batch_size": 2, "train.log_every": 5}
    shown = shown_until_three_bars(["nlptrain", *program.flags(settings)], ranks, columns=70)
    bars = re.findall(r"(\[[# ]{12}\].*?)\x1b\[A\r?\n", shown)
    assert len(bars) >= 2
    assert max(map(len, bars)) < 70
    assert "step 5/" not in shown
    log = (tmp_path / "run/train.log").read_text()
    assert "step 5/" in log
    assert "\x1b" not in log


def test_a_slow_download_says_what_is_left(tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "lm", 200)
    with FileServer({"rows.jsonl": rows.read_bytes()}) as server:
        server.faults["GET", "rows.jsonl"] = ["pause"]

        def go_on_after_a_while():
            while not server.downloads() and not server.go_on.is_set():
                time.sleep(0.05)
            time.sleep(2.5)
            server.go_on.set()

        threading.Thread(target=go_on_after_a_while, daemon=True).start()
        settings = {"data.train": f"{server.url}/rows.jsonl"}
        run = tiny_tasks.train(tmp_path, "lm", settings, environment=ISOLATED | {"TERM": "xterm"})
    assert re.search(r"downloading rows.jsonl: \d+%, \w+ left", run.stderr)
    assert "\x1b" not in run.stderr


def test_training_begins_with_the_findings_of_check(tmp_path):
    rows = tiny_tasks.write_rows(tmp_path / "rows.jsonl", "classification", 24, words=(40, 50))
    settings = {"data.train": rows, "data.valid": rows}
    checked = tiny_tasks.train(tmp_path, "classification", settings, command="check", ranks=1)
    warnings = re.findall(r"warning: .*", checked.stdout)
    assert len(warnings) >= 2
    log = tiny_tasks.train(tmp_path, "classification", settings).stderr
    assert [warning for warning in warnings if warning not in log.split("step 1/")[0]] == []
