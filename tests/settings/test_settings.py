"""Settings come from a file and from variables, and a wrong one is named."""

from pathlib import Path

import pytest

from shortlist.errors import InvalidInputError
from shortlist.settings import Settings, load_settings


def load(home, text):
    (home / "shortlist.toml").write_text(text)
    return load_settings(home)


def test_a_variable_goes_before_the_file_and_leaves_the_rest_of_its_table(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTLIST_RANKER__TREES", "7")
    monkeypatch.setenv("SHORTLIST_TRAINING__GOAL", "Add To Cart,purchase")
    loaded = load(tmp_path, "[ranker]\ntrees = 9\nleaves = 5\n[lightfm]\nepochs = 'auto'")
    assert (loaded.ranker.trees, loaded.ranker.leaves, loaded.lightfm.epochs) == (7, 5, "auto")
    assert loaded.training.goal == ("add_to_cart", "purchase")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ranker]\ntress = 9", "did you mean 'trees'"),
        ("[lightfn]\nfactors = 9", "did you mean 'lightfm'"),
        ("factors = 9", "did you mean 'lightfm.factors'"),
        ("[signals.types.view]\nwieght = 1", "did you mean 'weight'"),
        ("[lightfm]\nloss = 'wrap'", "'warp', 'bpr' or 'warp-kos'"),
        ("[ranker]\nleaves = 64", r"ranker\.leaves.*32"),
        ("[training]\nhorizon = '14'", "as in 14d"),
        ("[ranker", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_refused_with_the_cure(tmp_path, text, message):
    with pytest.raises(InvalidInputError, match=message):
        load(tmp_path, text)


def test_a_misspelt_variable_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTLIST_RANKER__TRESS", "7")
    with pytest.raises(InvalidInputError, match="did you mean 'trees'"):
        load_settings(tmp_path)


def test_changing_a_usual_event_type_keeps_its_other_fields_and_the_other_types(tmp_path):
    types = load(tmp_path, "[signals.types.view]\nweight = 0.1").signals.types
    assert (types["view"].role, types["view"].weight, types["purchase"].value) == ("interest", 0.1, "quantity")


def test_the_docs_name_every_setting():
    docs = "".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    names = {path.rpartition(".")[2] for path in Settings.paths()}
    assert {name for name in names if not any(f"{name}{end}" in docs for end in ("`", "]", "."))} == set()
