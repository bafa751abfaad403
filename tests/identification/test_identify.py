import numpy as np
import pandas as pd
import pytest
from coats import photograph
from PIL import Image

import resight
from resight.errors import InputError
from resight.matching.calibration import Tolerance
from resight.workflows.identification import cache, shelf
from resight.workflows.identification.filters import Scope
from resight.workflows.identification.identifier import Identifier
from resight.workflows.identify import identify


@pytest.fixture(scope="module")
def identifier(stocked):
    with resight.Catalog(stocked) as catalog:
        yield Identifier(catalog.store, catalog.describer())


def ask(identifier, rows, scope=None, **columns):
    table = pd.DataFrame({"path": list(rows["path"]), "_file": list(rows["path"])}).assign(**columns)
    return list(identifier.identify(table, scope).values())


def test_known_animals_are_named_and_strangers_grouped(catalog, coats, tmp_path):
    queries = coats.query("shot == 4 or animal >= 12").drop(columns="identity").assign(group="<mine>")
    before = catalog.path.read_bytes()
    found = catalog.identify(queries, tmp_path / "out.csv", report=tmp_path / "out.html")
    known, strangers = found.query("animal < 12"), found.query("animal >= 12")
    new, doubted = (strangers[strangers["decision"] == decision] for decision in ("new", "review"))
    assert known["match"].tolist() == [f"A{animal}" for animal in range(12)]
    assert set(known["decision"]) == {"known"} and known["group"].isna().all()
    assert len(new) >= 18 and len(new) + len(doubted) == 20 and strangers["match"].notna().all()
    assert (doubted["probability"] > 0.1).all()  # only a fair chance of a match holds a stranger back
    assert new["group"].tolist() == (new["animal"] - 11).tolist()
    assert (found["probability"] >= found["probability_2"]).all()
    assert set(found["group_before"]) == {"<mine>"}
    assert catalog.path.read_bytes() == before
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert page.count("<article") == len(found) and "<line " in page

    catalog.apply(tmp_path / "out.csv", accept=True)
    assert len(catalog.individuals()) == 16


def test_a_small_catalogue_answers_review(coats, tiny_vit, tmp_path, capsys):
    with resight.Catalog(tmp_path / "few.resight") as catalog:
        catalog.add(coats.query("animal < 3 and shot < 1"), model=tiny_vit)
        found = catalog.identify(coats.query("animal < 3 and shot < 2"))
    copies, others = found.query("shot == 0"), found.query("shot == 1")
    assert set(others["decision"]) == {"review"} and others["probability"].isna().all()
    assert set(copies["decision"]) == {"known"} and set(copies["probability"]) == {1}
    assert found["match"].tolist() == found["identity"].tolist()
    assert "too small to calibrate" in capsys.readouterr().err


def test_bursts_of_near_copies_do_not_calibrate(tiny_vit, tmp_path):
    for animal, shot in np.ndindex(8, 5):
        (tmp_path / "in" / str(animal)).mkdir(parents=True, exist_ok=True)
        photograph(animal, 0).point(lambda value, shot=shot: value + shot).save(
            tmp_path / f"in/{animal}/{shot}.png"
        )
    photograph(0, 1).save(tmp_path / "query.png")
    with resight.Catalog(tmp_path / "bursts.resight") as catalog:
        catalog.add(tmp_path / "in", model=tiny_vit, options=resight.ReadOptions(folders="identity"))
        assert catalog.identify(tmp_path / "query.png")[["decision", "match"]].values.tolist() == [
            ["review", "0"]
        ]


def test_no_names_an_unreadable_file_and_a_blank_picture(coats, tiny_vit, tmp_path):
    (tmp_path / "broken.png").write_bytes(b"no")
    Image.new("RGB", (40, 1)).save(tmp_path / "blank.png")
    queries = pd.DataFrame({"path": [str(tmp_path / "broken.png"), str(tmp_path / "blank.png")]})
    with resight.Catalog(tmp_path / "none.resight") as catalog:
        catalog.add(queries[1:], model=tiny_vit)
        assert catalog.identify(queries)["match"].isna().all()
        catalog.name([1], "Blank")
        found = catalog.identify(pd.concat([queries, coats[:1]]), report=tmp_path / "page.html")
    assert found["decision"].tolist() == ["review", "known", "review"]
    assert found["match"].fillna("").tolist() == ["", "Blank", "Blank"]


def test_filters_come_before_ranking(identifier, coats):
    photo = coats.query("animal == 0 and shot == 4")
    assert ask(identifier, photo, side="left")[0].decision == "known"
    assert ask(identifier, photo, side="right")[0].candidates == []
    [south] = ask(identifier, photo, Scope(sites=["south"]))
    assert south.decision != "known" and all(int(one.identity[1:]) >= 6 for one in south.candidates)
    [early] = ask(identifier, photo, Scope(until=pd.Timestamp("2000-06-01")))
    assert early.candidates[0].sighting == 1
    with pytest.raises(InputError, match="North, South"):
        ask(identifier, photo, Scope(sites=["Nroth"]))


def test_a_copy_of_a_named_photo_has_its_name(identifier, coats):
    [answer] = ask(identifier, coats[5:6])
    assert (answer.decision, answer.candidates[0].identity, answer.candidates[0].probability) == (
        "known",
        "A1",
        1,
    )


def test_a_copy_keeps_its_name_in_any_encounter(identifier, coats):
    copy, same, other = ask(identifier, coats.iloc[[5, 9, 4]], encounter="mixed")
    assert (copy.decision, copy.candidates[0].identity, copy.candidates[0].probability) == ("known", "A1", 1)
    assert same.decision == other.decision == "review" and same.candidates[0].probability < 1
    assert {one.decision for one in ask(identifier, coats.iloc[[5, 9]], encounter="one")} == {"known"}
    copies = ask(identifier, coats.iloc[[0, 5]], encounter="two", side="right")
    assert [(one.decision, one.candidates[0].identity) for one in copies] == [
        ("known", "A0"),
        ("known", "A1"),
    ]


def test_an_unfamiliar_species_is_not_called_new(catalog, coats, capsys):
    catalog.correct(range(1, 49), species="plains zebra")
    queries = coats.iloc[[4, 9, 14]].assign(species=["zebra", "zebra", "Plains Zebra"], encounter=[1, 1, 2])
    assert catalog.identify(queries)["decision"].tolist() == ["review", "review", "known"]
    assert capsys.readouterr().err.count("plains zebra") == 1


def test_a_rejection_holds_for_the_photo_and_its_encounter(catalog, coats, tmp_path):
    catalog.add(coats[4:5][["path"]])
    catalog.reject(49, "A0")
    photograph(0, 7).save(mate := tmp_path / "mate.png")
    found = catalog.identify(pd.DataFrame({"path": [coats["path"][4], str(mate)], "encounter": "one"}))
    assert set(found["decision"]) == {"review"} and "A0" not in found.filter(like="match").to_numpy()


def test_an_encounter_is_answered_as_a_whole(identifier, coats, tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "dark.png")
    clear = coats.query("shot == 4")["path"].tolist()
    answers = ask(identifier, {"path": [clear[0], str(tmp_path / "dark.png")]}, encounter="one")
    assert [(one.decision, one.candidates[0].identity) for one in answers] == [("known", "A0")] * 2
    assert {one.decision for one in ask(identifier, {"path": clear[:2]}, encounter="mixed")} == {"review"}


def test_two_animals_in_one_photo_are_not_one_individual(identifier, tmp_path):
    Image.fromarray(np.hstack([photograph(0, 7), photograph(0, 8)])).save(tmp_path / "two.png")
    answers = ask(
        identifier, {"path": [str(tmp_path / "two.png")] * 2}, bbox=[(0, 0, 96, 96), (96, 0, 96, 96)]
    )
    assert [(one.decision, one.candidates[0].identity) for one in answers] == [("review", "A0")] * 2


def test_an_identifier_follows_the_catalogue_without_new_trials(catalog, coats, monkeypatch):
    identifier = Identifier(catalog.store, catalog.describer())
    catalog.add(coats.query("animal == 12 and shot < 2")[["path"]])
    assert {one.decision for one in identifier.identify_stored([49, 50]).values()} == {"new"}
    assert len(identifier.matching_marks(49, 50)) > 3 * len(identifier.matching_marks(49, 1))
    monkeypatch.setattr(shelf, "run_trials", None)
    catalog.name([49], "Twelve")
    assert identifier.identify_stored([50])[50].candidates[0].identity == "Twelve"
    catalog.remove([49])
    assert identifier.identify_stored([50])[50].decision == "new"

    catalog.name([1], "A5")
    without_encounter, without_individual = identifier.second_opinion(1)
    assert without_encounter.decision == "known" and without_encounter.candidates[0].identity == "A0"
    assert without_individual.candidates[0].identity == "A0"


def test_the_cache_spares_the_work_and_may_be_damaged(catalog, coats, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "is_worth_keeping", lambda started: True)
    first = catalog.identify(coats[4:5])
    with monkeypatch.context() as patch:
        patch.setattr(shelf, "run_trials", None)
        patch.setattr(shelf.MarkIndex, "of", None)
        pd.testing.assert_frame_equal(catalog.identify(coats[4:5]), first)
    for file in tmp_path.glob("cache/**/*.npz"):
        file.write_bytes(file.read_bytes()[:999])
    pd.testing.assert_frame_equal(catalog.identify(coats[4:5]), first)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "out.txt"}, "must end in"),
        ({"report": "out.pdf"}, "web page"),
        ({"error": 5}, "--error"),
        ({"since": "soon"}, "take a date"),
        ({"since": "2024-02-01", "until": "2024-01-01"}, "is after"),
    ],
)
def test_mistakes_are_refused_before_any_work(options, message):
    with pytest.raises(InputError, match=message):
        identify("none.resight", "none", **options)


def test_without_markings_only_vectors_count(stocked, identifier, coats):
    plain = Identifier(identifier.store, identifier.describer, local=False, tolerance=Tolerance())
    [answer] = ask(plain, coats[4:5])
    assert answer.decision == "review" and not len(answer.candidates[0].marks)
