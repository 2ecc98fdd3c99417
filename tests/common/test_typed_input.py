"""Files, lists and names as people save and type them."""

import shlex
import sys
import warnings
from pathlib import Path

import pytest
from matplotlib.font_manager import fontManager

import gridplay
from gridplay import UsageError
from gridplay.common.charts import chart
from gridplay.common.reading import read_text_file
from gridplay.scripts.main import main
from gridplay.trainers.runs.config import resolve_config
from gridplay.trainers.sweeps.plans import parse_grid
from helpers import run_json


def settings_in(text, encoding="utf-8"):
    Path("config.toml").write_bytes(f'game = "ladder"\n{text}\n'.encode(encoding))
    return resolve_config({}, file="config.toml").settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("word", ["", "é", "€", "größe", "\xa0", "“naïve”"])
def test_text_reads_alike_in_each_encoding(encoding, word):
    Path("file").write_bytes(f"# {word}\r\nsteps = 5\r".encode(encoding))
    assert read_text_file("file") == f"# {word}\nsteps = 5\n"


@pytest.mark.parametrize("encoding", ["cp1252", "gbk", "shift_jis"])
def test_a_comment_in_any_encoding_is_only_a_comment(encoding):
    assert (
        settings_in(f"# {'café' if encoding == 'cp1252' else '五子棋'}\nsteps = 5", encoding).steps
        == 5
    )


def test_a_whole_number_may_be_written_as_a_float():
    steps = settings_in("steps = 1e6").steps
    assert (steps, type(steps)) == (1_000_000, int)
    assert resolve_config({"game": "ladder", "steps": 2e5}).settings.steps == 200_000
    with pytest.raises(UsageError, match="steps must be a whole number"):
        settings_in("steps = 1.5")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("steps =\xa05", "U+00A0 NO-BREAK SPACE"),
        ("algo = “ppo”", "LEFT DOUBLE QUOTATION MARK"),
        ("steps \uff1d 5", "FULLWIDTH EQUALS SIGN"),
        ("\u200bsteps = 5", "ZERO WIDTH SPACE"),
        ("algo = ppo", "text goes in quotes"),
        ("standardise = True", "true and false in lower case"),
        ("gamma = 0,99", "'gamma = 0,99'"),
        (r'init = "C:\Users\me"', "between 'single quotes'"),
    ],
)
def test_toml_that_only_looks_right_is_told_why_not(line, message):
    with pytest.raises(UsageError) as refusal:
        settings_in(line)
    assert message in str(refusal.value)
    assert "line 2" in str(refusal.value)


def test_a_decimal_or_thousands_comma_in_a_grid_is_questioned():
    with pytest.raises(UsageError, match=r"value 003: did you mean 0\.003\?"):
        parse_grid(["learning_rate=0,003"])
    with pytest.raises(UsageError, match="did you mean 100000"):
        parse_grid(["steps=100,000"])
    assert parse_grid(["gamma=1,0,0.5,"]) == {"gamma": ["1", "0", "0.5"]}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are all Unicode")
def test_a_name_that_is_not_unicode_trains_plays_and_is_printed_as_it_is(capfdbinary):
    name = "caf\udce9"
    assert main(shlex.split(f"train ladder --steps 100 --out {name}")) == 0
    assert b"eval ladder './caf\xe9'" in capfdbinary.readouterr().out
    assert main(["plot", name, "--labels", name]) == 0
    assert b"caf\xe9" in capfdbinary.readouterr().out
    assert gridplay.evaluate("ladder", name, 1).mean in (1, 4)
    with pytest.raises(UsageError, match="can only name paths that are Unicode"):
        gridplay.train("ladder", init=name, out="other")
    assert not Path("other").exists()


def test_a_chart_takes_letters_from_any_font_and_spells_out_the_rest(caplog, monkeypatch):
    shipped = [font for font in fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(fontManager, "ttflist", shipped)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # as of a missing glyph
        with chart(Path("chart.png"), "ぁ $x 五") as axes:  # STIX lacks 五; DejaVu lacks both
            axes.set_xlabel("\u210a")
    assert axes.get_title().endswith("$x Wu")
    assert axes.get_xlabel() == "\u210a"
    assert any("STIX" in family for family in axes.xaxis.label.get_fontfamily())
    assert "no installed font has" in caplog.text


def test_moves_may_be_listed_with_other_commas(capsys):
    analysis = "analyze gomoku random --env size=5 --moves"
    assert run_json(capsys, f"{analysis} 'A1; b2\uff0cc3,'")["moves"] == 3
