"""Each recipient of one target has messages, waits and troubles of its own."""

import pytest
from apprise import Apprise

from boltwatch.service.delivery.recipients import split
from boltwatch.service.delivery.sender import PATIENCE
from tests.service.delivery.mocks import (
    clear_alarm,
    delivery_alarm,
    keep_trying,
    log_of,
    raise_alarm,
    send_due,
    target_row,
)

ANN, BOB, CAT = (f"{name}@example.org" for name in ("ann", "bob", "cat"))
RAISED = "Measuring device has failed: bench (medium priority)"
CLEARED = "Device alarm cleared: bench"


@pytest.mark.parametrize(
    ("addresses", "code"),
    [
        (f"to={ANN},{BOB}", 550),
        (f"to={ANN},{BOB}", 450),
        (f"to={ANN}&cc={BOB}", 550),
        (f"to={ANN}&bcc={BOB}", 550),
        (f"to={BOB}&cc={ANN}", 550),
    ],
)
def test_a_refused_address_troubles_nobody_else(
    make_bench, post_office, apprise_here, addresses, code
):
    post_office.refusals[BOB] = code
    bench = make_bench(targets=[post_office.target(addresses)])
    for change in (raise_alarm, clear_alarm):
        change(bench)
        send_due(bench)
    assert post_office.subjects(ANN) == [RAISED, CLEARED]

    keep_trying(bench, PATIENCE)
    row = target_row(bench)
    assert (row["state"], row["recipients_behind"]) == ("failing", [BOB])
    assert row["last_error"] == f"{code} not here"
    assert "a recipient of 'mail'" in delivery_alarm(bench)["message"]

    del post_office.refusals[BOB]
    keep_trying(bench, 2)
    assert delivery_alarm(bench) is None
    assert post_office.subjects(BOB) == post_office.subjects(ANN)
    assert len(post_office.subjects(ANN)) == 4


def test_each_address_gets_one_mail_with_the_usual_headers(make_bench, post_office, apprise_here):
    hidden = "dan@example.org"
    target = post_office.target(f"to={ANN},{BOB}&cc={CAT},{ANN}&bcc={hidden}")
    bench = make_bench(targets=[target])
    raise_alarm(bench)
    send_due(bench)

    assert [len(post_office.inboxes[one]) for one in (ANN, BOB, CAT, hidden)] == [1] * 4
    assert post_office.inboxes[BOB][0]["To"] == BOB
    assert all(CAT in mail["Cc"] and hidden not in str(mail) for mail in post_office.mails)


@pytest.mark.parametrize("code", [451, 554])
def test_a_mail_that_is_refused_for_its_text_holds_up_no_other(
    make_bench, post_office, apprise_here, code
):
    post_office.answer = lambda mail: code if "signal" in mail["Subject"] else 250
    bench = make_bench(targets=[post_office.target(f"to={ANN},{BOB}")])
    raise_alarm(bench, "sensor")
    raise_alarm(bench)
    send_due(bench)
    assert post_office.subjects(ANN) == post_office.subjects(BOB) == [RAISED]


def test_a_forbidden_topic_troubles_no_other_and_stays_secret(make_bench, mock, database_url):
    """Through Apprise's own process, which must know each topic by the same name every time."""
    mock.answer = lambda post: 401 if post["topic"] == "closed-topic" else 200
    url = f"ntfy://127.0.0.1:{mock.port}/open-topic/closed-topic?mode=private"
    bench = make_bench(database_url=database_url, targets=[{"name": "phones", "url": url}])
    raise_alarm(bench)
    clear_alarm(bench)
    send_due(bench)

    titles = [post["title"] for post in mock.documents() if post["topic"] == "open-topic"]
    assert titles == [RAISED, CLEARED]
    [name] = target_row(bench)["recipients_behind"]
    assert name.startswith("c…ic (")
    assert [one["recipient"] for one in log_of(bench, status="pending")] == [name] * 2
    assert "-topic" not in repr(log_of(bench))


def test_recipients_take_turns_at_a_backlog(make_bench, post_office, apprise_here):
    bench = make_bench(targets=[post_office.target(f"to={ANN},{BOB}")])
    raise_alarm(bench)
    clear_alarm(bench)
    send_due(bench)
    assert [mail["To"] for mail in post_office.mails] == [ANN, BOB, ANN, BOB]


def test_the_backlog_of_an_address_that_was_taken_out_waits_to_be_dismissed(
    make_bench, post_office, apprise_here
):
    post_office.refusals |= {ANN: 450, BOB: 550}
    bench = make_bench(targets=[post_office.target(f"to={ANN},{BOB}")])
    raise_alarm(bench)
    send_due(bench)

    post_office.refusals.clear()
    bench = make_bench(targets=[post_office.target(f"to={ANN}")])
    clear_alarm(bench)
    send_due(bench)
    assert (post_office.subjects(ANN), post_office.subjects(BOB)) == ([RAISED, CLEARED], [])
    assert "no longer in its URL" in delivery_alarm(bench)["message"]
    [stranded] = [one for one in log_of(bench) if one["recipient"] == BOB]
    assert bench.client.post(f"/api/v1/deliveries/{stranded['id']}/replay").status_code == 409
    bench.post(f"/api/v1/deliveries/{stranded['id']}/dismiss")
    send_due(bench)
    assert delivery_alarm(bench) is None


def test_old_news_replayed_to_more_recipients_still_ends_on_the_newest(
    make_bench, post_office, apprise_here, database_url
):
    bench = make_bench(database_url=database_url, targets=[post_office.target(f"to={ANN}")])
    raise_alarm(bench)
    send_due(bench)
    targets = [post_office.target(f"to={ANN},{BOB}")]
    bench = make_bench(database_url=database_url, targets=targets)
    clear_alarm(bench)
    send_due(bench)
    bench.post("/api/v1/deliveries/1/replay")
    send_due(bench)
    assert post_office.subjects(ANN) == [RAISED, CLEARED] * 2
    assert post_office.subjects(BOB) == [CLEARED, RAISED, CLEARED]


@pytest.mark.parametrize(
    ("url", "count"),
    [
        ("slack://T0000AAAA/B0000BBBB/MadeUpSlackToken00000000/#lab/#plant", 2),
        ("tgram://123456789:MadeUpTelegramToken/1001/1002:7/1003", 3),
        ("matrix://ann:password@127.0.0.1/#lab/#plant/@bob", 3),
        ("rocket://ann:password@127.0.0.1/#lab/@bob?mode=basic", 2),
        ("twist://password:ann@example.org/#lab/1:2", 2),
        ("signal://127.0.0.1/+15555550100/+15555550101/+15555550102", 2),
        ("signal://127.0.0.1/+15555550100/+15555550101/+15555550102?batch=yes", 0),
        ("ntfy://127.0.0.1/bolts?mode=private&tags=one,two", 1),
        ("json://127.0.0.1/hook", 0),
    ],
)
def test_the_recipients_of_other_services_are_told_apart(url, count):
    """Nothing is sent."""
    narrowed = split(Apprise.instantiate(url)).values()
    assert len({service.url() for service in narrowed}) == count
    assert all(len(service) == 1 for service in narrowed)
