"""What becomes of a message, for each answer that a chat may give."""

import re
from datetime import datetime, timedelta

import pytest

from tests.service.delivery.chats import DISCORD, SLACK, teams_url
from tests.service.delivery.mocks import Mock, log_of, raise_alarm, send_due
from tests.service.delivery.servers import MailServer

RUDE = "@everyone <!channel> <@123> <at>ann</at> [click](http://x.example) <b>x</b> *loud*"


def deliver(bench, message="It broke."):
    raise_alarm(bench, message=message)
    send_due(bench)
    return log_of(bench)[0]


def test_a_rejection_shows_the_receivers_reason_and_no_secret(chat_bench, mock):
    mock.answer = lambda _: (400, '{"content": ["Must be 2000 or fewer."]} MadeUpDiscordToken', {})
    outcome = deliver(chat_bench(DISCORD))["outcome"]
    assert "400" in outcome
    assert "Must be 2000 or fewer." in outcome
    assert "MadeUp" not in outcome


@pytest.mark.parametrize(
    ("status", "option"), [(301, ""), (307, ""), (302, "&redirect=yes"), (303, "&optional=yes")]
)
def test_a_redirect_is_never_taken_for_success(chat_bench, mock, status, option):
    with Mock() as sign_in_page:
        mock.answer = lambda _: (status, "", {"Location": sign_in_page.url})
        delivery = deliver(chat_bench(f"ntfy://127.0.0.1:{mock.port}/bolts?mode=private{option}"))
    assert delivery["status"] == "pending"
    assert re.match(f"{status} .*not followed", delivery["outcome"])


@pytest.mark.parametrize("service", ["slack", "discord", "ntfy"])
def test_a_chats_retry_after_is_heeded(chat_bench, mock, service):
    ntfy = f"ntfy://127.0.0.1:{mock.port}/bolts?mode=private&retry=3"
    bench = chat_bench({"slack": SLACK, "discord": DISCORD, "ntfy": ntfy}[service])
    mock.answer = lambda _: (429, "", {"Retry-After": "90.5"})
    due_at = datetime.fromisoformat(deliver(bench)["next_attempt_at"])
    raise_alarm(bench, "sensor")
    send_due(bench)
    assert due_at - bench.clock() == timedelta(seconds=90.5)
    assert len(mock.posts) == 1


@pytest.mark.parametrize("answer", [400, 500, "drop"])
def test_a_message_that_a_chat_cannot_take_holds_up_no_other(chat_bench, mock, answer):
    mock.answer = lambda post: answer if "odd" in post["message"] else 200
    bench = chat_bench(f"ntfy://127.0.0.1:{mock.port}/bolts?mode=private")
    raise_alarm(bench, "sensor", "Something odd.")
    deliver(bench)
    assert [one["status"] for one in log_of(bench)] == ["pending", "accepted"]


def test_teams_gets_a_card_and_its_202_counts_only_as_accepted(chat_bench, tls_mock):
    """Kibana's users have seen a flow say 202, and then fail for want of a card."""
    tls_mock.answer = lambda _: 202
    delivery = deliver(chat_bench(teams_url(tls_mock)))

    [attachment] = tls_mock.documents()[0]["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["type"] == "AdaptiveCard"
    title, text = (block["text"] for block in attachment["content"]["body"])
    assert title.startswith("Measuring device has failed")
    assert "It broke" in text
    assert delivery["status"] == "accepted"


@pytest.mark.slow
def test_ntfy_and_mail_arrive_through_apprises_own_process(make_bench, mock):
    with MailServer() as post_office:
        mail_url = f"mailto://127.0.0.1:{post_office.port}?from=bw@example.org&to=ann@example.org"
        targets = [
            {"name": "phone", "url": f"ntfy://127.0.0.1:{mock.port}/bolts?mode=private"},
            {"name": "mail", "url": mail_url},
        ]
        bench = make_bench(
            targets=targets, rigs=[{"name": "bench", "location": "Süd; Bcc: x@y.org"}]
        )
        deliver(bench, RUDE)

    assert [target["kind"] for target in bench.get("/api/v1/targets")["items"]] == [
        "ntfy",
        "E-Mail",
    ]
    assert [delivery["status"] for delivery in log_of(bench)] == ["accepted", "accepted"]
    [push], [mail] = mock.documents(), post_office.mails
    assert push["topic"] == "bolts"
    assert push["title"].replace("\u200b", "") == mail["Subject"] == log_of(bench)[0]["summary"]
    assert "Süd" in mail["Subject"] and mail["Bcc"] is None
    assert RUDE in mail.get_body(["plain"]).get_content()
    assert mail.get_body(["html"]) is None


def test_a_chat_that_trickles_is_cut_off(make_bench, mock):
    mock.answer = lambda _: "trickle"
    url = f"ntfy://127.0.0.1:{mock.port}/bolts?mode=private"
    delivery = deliver(make_bench(targets=[{"name": "chat", "url": url, "timeout_s": 0.5}]))
    assert (delivery["status"], delivery["outcome"]) == ("pending", "no whole answer within 0.5 s")
