"""How the typed words are read, and the help."""

import pytest

from hitmiss.cli.app import HITMISS, command_at

SIGNED = "truth,score\n-1,-3\n1,-0.2\n-1,-0.5\n1,-2\n"


@pytest.mark.parametrize(
    ("words", "flagged"),
    [(["--threshold", "-inf"], 4), (["--threshold", "-1e0"], 2), (["--threshold=-0.3"], 1), (["--threshold", "-2"], 3)],
)
def test_a_value_may_start_with_a_dash(classify, words, flagged):
    metrics = classify(SIGNED, *words).json["metrics"]
    assert metrics["tp"] + metrics["fp"] == flagged


def test_options_may_stand_between_the_tables_and_a_table_may_look_like_one(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "b.csv", "--c.csv"):
        (tmp_path / name).write_text(SIGNED)
    ran = command("classification", "a.csv", "--task", "BINARY", "b.csv", "--json", "--threshold=0", "--", "--c.csv")
    assert ran.json["metrics"]["tn"] == ran.json["metrics"]["fn"] == 6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("detection a b --treshold 1", 'no option "--treshold"; the nearest is --threshold'),
        ("detection a b --thresh 1", 'no option "--thresh"'),
        ("detect a b", "the nearest is detection"),
        ("detection a", "required: PREDICTIONS"),
        ("detection a b c", "unrecognized arguments: c"),
        ("detection a b --seed", "--seed: expected one argument"),
        ("detection a b --seed x", "--seed: invalid int"),
        ("detection a b --json=no", "--json"),
        ("rank detection a b --language fr", "--language: invalid choice"),
    ],
)
def test_bad_usage_names_its_cause(command, words, message):
    status, out, err = command(*words.split())
    assert (status, out) == (2, "")
    assert message in err
    assert "--help" in err


def commands(entry=HITMISS, words=()):
    if isinstance(entry, str):
        return [(words, list(command_at(entry).flags))]
    inner = [found for word, one in entry.commands.items() for found in commands(one, (*words, word))]
    return [(words, list(entry.commands)), *inner]


@pytest.mark.parametrize(("words", "names"), commands())
def test_the_help_lists_everything(command, words, names):
    asked, unasked = command(*words, "-h"), command(*words)
    assert (asked.status, unasked.status) == (0, 2)
    assert asked.out == unasked.out
    assert set(names) <= set(asked.out.split())
