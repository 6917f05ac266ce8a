import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from shortlist.datasets import movielens
from shortlist.errors import ShortlistError
from tests.io.readers.importer import Importer

SIMULATED = {
    "ratings.csv": "userId,movieId,rating,timestamp\n1,10,4.0,964982703\n2,20,0.5,964981247\n",
    "movies.csv": 'movieId,title,genres\n10,"Pier, The (1995)",Comedy|Drama\n20,Soup (1999),Drama\n',
    "README.txt": "Simulated.",
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The address of a local server of `tmp_path`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(path, names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(f"ml-latest-small/{name}", SIMULATED[name])


def test_the_download_shows_the_terms_is_kept_and_imports_as_ratings(settings, site, tmp_path, capsys):
    publish(tmp_path / "small.zip", SIMULATED)
    events, items = movielens.fetch(settings, f"{site}/small.zip")
    assert "commercial" in capsys.readouterr().out
    (tmp_path / "small.zip").unlink()
    assert movielens.fetch(settings, f"{site}/small.zip") == (events, items)
    importer = Importer(tmp_path)
    importer.run("--events", events, "--items", items)
    assert [(event["event_type"], event["value"]) for event in importer.events()] == [("rating", 0.5), ("rating", 4)]
    assert importer.items()["10"].attributes == {"title": "Pier, The (1995)", "genres": ["Comedy", "Drama"]}


def test_the_demo_trains_on_the_download(site, tmp_path, monkeypatch):
    publish(tmp_path / "small.zip", SIMULATED)
    monkeypatch.setenv("SHORTLIST_IMPORTING__MOVIELENS_URL", f"{site}/small.zip")
    assert "Soup (1999)" in Importer(tmp_path).command("demo", "--dataset", "movielens", "--no-serve")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent.zip", "could not be downloaded"), ("page.zip", "cannot be unpacked"), ("half.zip", "no movies.csv")],
)
def test_a_failed_download_says_why_and_keeps_nothing(settings, site, tmp_path, name, cause):
    (tmp_path / "page.zip").write_text("<html>Please sign in</html>")
    publish(tmp_path / "half.zip", ["ratings.csv"])
    with pytest.raises(ShortlistError, match=cause):
        movielens.fetch(settings, f"{site}/{name}")
    assert not list(settings.home.rglob("*.csv"))
