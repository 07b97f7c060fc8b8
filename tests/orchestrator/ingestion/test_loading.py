from datetime import datetime, timedelta

import pytest

from orchestrator.ingestion import Tally
from orchestrator.rules.times import to_us
from orchestrator.tables import AmbiguousSpelling


def payments(*days_by_id, fraud="0"):
    rows = (f"{name},2024-05-{day:02} 10:00,7,1.5,{fraud}\n" for name, day in days_by_id)
    return "id,time,card,amount,fraud\n" + "".join(rows)


def test_rows_are_logged_in_time_order_and_ties_in_file_order(rig):
    rig.load(payments(("c", 2), ("a", 1), ("d", 2), ("b", 1)))

    assert rig.ids() == ["a", "b", "c", "d"]


def test_a_newest_first_export_is_logged_like_an_oldest_first_one(rig):
    rig.load(payments(("d", 3), ("c", 2), ("b", 2), ("a", 1)))

    assert rig.ids() == ["a", "b", "c", "d"]


def test_a_time_without_a_zone_is_in_the_zone_of_its_type(rig):
    rig.load("time,card,amount\n2024-05-01 12:00,7,1\n2024-05-01T10:00:00Z,8,1\n")

    assert [event.time_us for event in rig.events()] == [to_us(datetime.fromisoformat("2024-05-01 10:00Z"))] * 2


def test_a_date_and_a_time_of_day_in_two_columns_are_joined_on_request(rig):
    text = "Date;Time;card;amount\n01/05/2024;2:30 PM;7;1\n13/05/2024;08:00:09;7;1\n;09:00;7;1\n"
    rig.load(text)
    assert "--map time=DATE+TIME" in rig.bad_rows[0].message

    load = rig.load(text, mapping={"time": "date+time"})

    times = sorted(event.time_us for event in rig.events())
    assert times == [to_us(datetime.fromisoformat(at)) for at in ("2024-05-01 12:30Z", "2024-05-13 06:00:09Z")]
    assert load.rows.refused == 1


def test_a_label_is_logged_when_it_became_known_and_is_not_on_its_row(rig_on_each_database):
    rig = rig_on_each_database

    load = rig.load(payments(("a", 1), ("b", 7), ("c", 8), fraud="1"), timedelta(days=7), label="FRAUD")

    assert rig.ids() == ["a", "b", "label-a", "c", "label-b", "label-c"]
    events = {event.id: event for event in rig.events()}
    assert set(events["a"].fields) == {"card", "amount"}
    paid_at = datetime.fromisoformat("2024-05-01 08:00Z")
    assert events["label-a"].fields == {"payment": "a", "card": "7", "paid_at": paid_at, "fraud": True}
    assert events["label-a"].time_us == events["c"].time_us
    assert load.labels == Tally(total=3, logged=3)


def test_a_label_never_comes_before_its_own_row(rig):
    rig.load(payments(("a", 1), ("b", 1)), label="fraud")

    assert rig.ids() == ["a", "label-a", "b", "label-b"]


def test_an_empty_label_cell_gives_no_label(rig):
    rig.load(payments(("a", 1), fraud="") + "b,2024-05-02,7,1,no\n", label="fraud")

    assert rig.ids() == ["a", "b", "label-b"]


def test_an_id_with_other_content_is_refused_and_leaves_no_label(rig):
    rig.load(payments(("a", 1)))

    load = rig.load(payments(("a", 1)).replace(",7,", ",8,"), timedelta(days=7), label="fraud")

    assert [(row.line, row.column) for row in rig.bad_rows] == [(2, "card")]
    assert (load.rows, load.labels, rig.ids()) == (Tally(1, refused=1), Tally(1, refused=1), ["a"])


def test_a_label_that_contradicts_the_log_is_reported_on_its_column(rig):
    rig.load(payments(("a", 1)), label="fraud")
    rig.load(payments(("a", 1), fraud="1"), label="fraud")

    assert [(row.line, row.column) for row in rig.bad_rows] == [(2, "fraud")]


def test_good_rows_are_loaded_and_every_other_is_reported(rig):
    load = rig.load(
        "id,time,card,Sum\na,2024-05-01,7,1\nb,2024-05-01,,1\nc,2024-05-01,7,one\nd,2024-05-01\n"
        ",2024-05-01,7,1\ne,0001-01-01,7,1\nf,2024-05-02,7,2\n",
        mapping={"amount": "sum"},
    )

    places = [(row.line, row.column) for row in rig.bad_rows]
    assert places == [(3, "card"), (4, "Sum"), (5, "card"), (6, "id"), (7, "time")]
    assert (load.rows, rig.ids()) == (Tally(total=7, logged=2, refused=5), ["a", "f"])


def test_an_ambiguous_file_stores_nothing(rig):
    with pytest.raises(AmbiguousSpelling):
        rig.load("time,card,amount\n2024-05-01,7,1\n01/05/2024,7,1\n")

    assert rig.events() == []


def test_without_ids_twins_stay_two_and_another_spelling_adds_nothing(rig_on_each_database):
    rig = rig_on_each_database
    first = rig.load("time,card,amount,fee\n" + "2024-05-13 12:00,7,1200.5,0.5\n" * 2 + "2024-05-14,7,3,0.5\n")

    again = rig.load("FEE;Amount;Card;Time\n0,5;3,00;7;14.05.2024\n" + "0,5;1.200,50;7;13.05.2024 10:00 UTC\n" * 2)

    assert (first.rows, again.rows) == (Tally(3, logged=3), Tally(3, repeated=3))


def test_the_id_made_from_a_row_is_the_same_in_every_release(rig):
    rig.load("time,card,amount\n2024-05-13 12:00,7,1200.5\n")

    assert rig.ids() == ["c5bc99f9bfe2b162b3b0c2df-1"]


def test_after_an_interruption_the_rest_is_added_and_all_positions_are_given(rig):
    text = "time,card,amount\n" + "2024-05-01,7,1\n" * 1500
    rig.load(text, batches=1)

    load = rig.load(text)

    assert load.rows == Tally(1500, logged=500, repeated=1000)
    assert [position for batch in rig.positions for position in batch] == list(range(1, 1501))
