"""What differs on Windows, tried with its rules for paths and its errors."""

import errno
import ntpath
import os
from types import SimpleNamespace

import pytest

from hitmiss.present import terminal
from hitmiss.readers import files
from hitmiss.readers.formats import yolo_paths


@pytest.fixture
def windows(monkeypatch):
    """The working folder is C:\\work, and that of the other drive is its root."""

    def absolute(path):
        return ntpath.normpath(ntpath.join("D:\\" if path.startswith("D:") else "C:\\work", path))

    monkeypatch.setattr(ntpath, "abspath", absolute)
    for module in (files, yolo_paths):
        monkeypatch.setattr(module, "os", SimpleNamespace(path=ntpath, sep="\\"))


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["set\\a\\1.jpg", "C:\\work\\set\\b\\1.jpg"], ["a/1.jpg", "b/1.jpg"]),
        (["D:\\1.jpg", "D:\\b\\1.jpg"], ["1.jpg", "b/1.jpg"]),
        (["a\\1.jpg", "D:\\a\\1.jpg"], ["C:/work/a/1.jpg", "D:/a/1.jpg"]),
    ],
)
def test_pictures_on_any_drives_keep_names_of_their_own(windows, paths, names):
    assert [files.name_within(path, files.common_folder(paths)) for path in paths] == names


@pytest.mark.parametrize(
    ("given", "swapped"),
    [("images\\val", "labels\\val"), ("D:\\images\\val", "D:\\labels\\val"), ("D:images\\val", "D:\\labels\\val")],
)
def test_labels_are_found_on_the_drive_of_their_pictures(windows, given, swapped):
    assert yolo_paths.swap_folder(given, "images", "labels") == swapped


@pytest.mark.parametrize(("system", "is_closed"), [("nt", True), ("posix", False)])
def test_a_closed_pipe_is_an_invalid_argument(monkeypatch, tmp_path, system, is_closed):
    def refuse(text):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(terminal, "os", SimpleNamespace(**vars(os) | {"name": system}))
    with open(tmp_path / "out", "w") as file:
        stream, raised = SimpleNamespace(write=refuse, fileno=file.fileno), False
        try:
            terminal._write_plain(stream, "text")
        except OSError:
            raised = True
    assert raised != is_closed
