"""A full disk, a closed pipe and Ctrl-C; and outputs that would land on an input."""

import os
import signal
import subprocess
import sys

import pytest
from PIL import Image
from support.scenes import B, dataset, guess, save, thing

import hitmiss as hm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These use Linux's signals and devices.")


@pytest.fixture
def files(tmp_path):
    return save(tmp_path / "truth.json", dataset([thing(B)])), save(tmp_path / "found.json", [guess(B, 0.1)])


def start(*arguments, before="pass", **streams):
    script = f"import resource, signal; {before}; from hitmiss.cli.app import main; main()"
    return subprocess.Popen([sys.executable, "-c", script, *arguments], stderr=subprocess.PIPE, text=True, **streams)


def ending(process):
    error = process.communicate(timeout=120)[1]
    assert "Traceback" not in error
    assert "Exception ignored" not in error
    return process.returncode, error


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--json"], 0), (["--require", "map<=0.5"], 1)])
def test_a_closed_pipe_leaves_the_status_to_the_gates(files, options, status):
    reader, writer = os.pipe()
    os.close(reader)
    process = start("detection", *files, *options, stdout=writer)
    os.close(writer)
    assert ending(process)[0] == status


def test_a_full_disk_under_standard_output(files):
    with open("/dev/full", "w") as full:
        status, error = ending(start("detection", *files, stdout=full))
    assert (status, "No space left" in error) == (2, True)


@pytest.mark.parametrize(("flag", "name"), [("--report", "old.html"), ("--outcomes", "old.csv")])
def test_a_write_that_fails_keeps_the_old_file(files, tmp_path, flag, name):
    old = save(tmp_path / name, "before")
    small = "resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))"
    status, error = ending(start("detection", *files, flag, old, before=small, stdout=subprocess.DEVNULL))
    assert (status, "cannot be written" in error, old.read_text()) == (2, True, "before")
    assert set(tmp_path.iterdir()) == {old, *files}


def test_ctrl_c(files, tmp_path):
    os.mkfifo(pipe := tmp_path / "slow")
    process = start("detection", files[0], pipe, before="signal.signal(signal.SIGINT, signal.default_int_handler)")
    # Opening returns once the command is waiting for its input.
    with open(pipe, "w"):
        process.send_signal(signal.SIGINT)
        assert ending(process)[0] == 130


@pytest.fixture
def yolo(tmp_path):
    save(tmp_path / "labels/val/pr.txt", "0 0.5 0.5 0.2 0.2")
    save(tmp_path / "run/labels/pr.txt", "0 0.5 0.5 0.2 0.2 0.1")
    (tmp_path / "images/val").mkdir(parents=True)
    Image.new("RGB", (64, 48)).save(tmp_path / "images/val/pr.png")
    (tmp_path / "link.html").symlink_to(tmp_path / "labels/val/pr.txt")
    return save(tmp_path / "data.yaml", "val: images/val\nnames: [dog]"), tmp_path / "run"


@pytest.mark.parametrize(
    ("flag", "name"),
    [
        ("--report", "labels/val/pr.txt"),
        ("--report", "link.html"),
        ("--outcomes", "run/labels/pr.txt"),
        ("--plots", "images/val"),
    ],
)
def test_files_that_a_data_set_leads_to_are_inputs_too(command, yolo, tmp_path, flag, name):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    before, run = contents(), command("detection", *yolo, flag, tmp_path / name)
    assert (run.status, "part of the input" in run.err, contents()) == (2, True, before)


def test_the_library_guards_them_from_another_folder(yolo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = hm.detection("data.yaml", "run")
    monkeypatch.chdir(tmp_path / "labels")
    with pytest.raises(hm.InputError, match="part of the input"):
        hm.report(result, "val/pr.txt")


def test_an_earlier_output_beside_the_data_is_replaced(command, yolo, tmp_path):
    assert [command("detection", *yolo, "--outcomes", tmp_path / "run/out.csv").status for _ in range(2)] == [0, 0]
