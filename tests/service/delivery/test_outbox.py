from boltwatch.service.alarms.wording import write_note
from boltwatch.service.store.alarms import Alarm
from tests.service.delivery.mocks import send_due


def test_news_of_a_rig_that_was_removed_is_still_sent(mock, make_bench):
    bench = make_bench(targets=[mock.target()]).commission()
    bench.upload(30, looseness=1)
    alarm = Alarm(**bench.alarm("joint") | {"rig": "removed"})
    with bench.plant.database.write() as connection:
        bench.plant.outbox.add(connection, "alarm.cleared", bench.clock(), alarm)
    send_due(bench)

    data = mock.documents()[-1]["data"]
    assert (data["summary"], data["certainty"]) == ("Joint alarm cleared: removed", None)


def test_every_target_hears_of_a_restore_whatever_its_filters(mock, make_bench):
    targets = [mock.target(), mock.target("picky", events=["alarm.raised"], categories=["joint"])]
    bench = make_bench(targets=targets, server={"public_url": "https://lab.example.org"})
    with bench.plant.database.write() as connection:
        bench.plant.outbox.add_restore_notice(connection, bench.clock(), "No alarm is open.")
    send_due(bench)

    assert mock.types() == ["store.restored"] * 2
    assert mock.documents()[0]["data"] == {
        "summary": "Boltwatch: restored from a backup",
        "message": "No alarm is open.",
        "url": "https://lab.example.org/#/alarms",
    }
    note = write_note(mock.documents()[0])
    assert note.paragraphs == ["No alarm is open.", "At 2026-03-01 12:00:00 UTC."]
    assert note.tone == "warning"
