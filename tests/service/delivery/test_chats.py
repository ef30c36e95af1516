"""Mocks that behave as each service's documentation and its users' reports say."""

import json
import re
from datetime import datetime, timedelta

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack

from tests.service.delivery.mocks import MailServer, Mock, log_of, raise_alarm, send_due

SLACK = "https://hooks.slack.com/services/T0000AAAA/B0000BBBB/MadeUpSlackToken00000000"
DISCORD = "https://discord.com/api/webhooks/123456789012345678/MadeUpDiscordToken"
LINK = "https://lab.example.org/#/rigs/bench"
RUDE = "@everyone <!channel> <@123> <at>ann</at> [click](http://x.example) <b>x</b> *loud*"


@pytest.fixture
def chat_bench(make_bench, mock, monkeypatch, apprise_here):
    """Apprise has Slack's and Discord's hosts built in, so it runs here, pointed at the mock."""
    monkeypatch.setattr(NotifySlack, "webhook_url", mock.url)
    monkeypatch.setattr(NotifyDiscord, "notify_url", mock.url)
    server = {"public_url": "https://lab.example.org"}
    return lambda url, **asset: make_bench(
        targets=[{"name": "chat", "url": url}], server=server, rigs=[{"name": "bench"} | asset]
    )


def teams_url(mock):
    return f"workflows://127.0.0.1:{mock.port}/MadeUpFlow/MadeUpSignature"


def deliver(bench, message="It broke."):
    raise_alarm(bench, message=message)
    send_due(bench)
    return log_of(bench)[0]


@pytest.mark.parametrize("letter", ["x", "*", "@", "😀"])
def test_a_long_alarm_is_shortened_for_discord_and_keeps_its_link(chat_bench, mock, letter):
    """As in Alertmanager's issue 3310, where tests arrived and real alerts did not."""
    mock.answer = lambda post: 400 if len(post["content"]) > 2000 else 204
    assert deliver(chat_bench(DISCORD), letter * 2001)["status"] == "accepted"
    [post] = mock.documents()
    assert "…" in post["content"]
    assert "What to do" in post["content"]
    assert post["content"].endswith(f"({LINK})")


@pytest.mark.parametrize("letter", ["x", "*", ":a", "😀"])
@pytest.mark.parametrize("service", ["discord", "ntfy", "teams"])
def test_the_longest_instructions_fit_and_outlast_the_details(
    chat_bench, mock, tls_mock, service, letter
):
    ntfy = f"ntfy://127.0.0.1:{mock.port}/bolts?mode=private"
    url = {"discord": DISCORD, "ntfy": ntfy, "teams": teams_url(tls_mock)}[service]
    longest = {"description": 120, "location": 80, "asset_id": 64, "instructions": 1000}
    bench = chat_bench(url, **{key: (letter * most)[:most] for key, most in longest.items()})
    raise_alarm(bench, "joint", "Mode 1 fell. " * 300)
    send_due(bench)
    [post] = mock.documents() + tls_mock.documents()
    if service == "teams":
        text = post["attachments"][0]["content"]["body"][1]["text"]
        assert len(json.dumps(post)) < 28_000
    else:
        text = post.get("content") or post["message"]
        assert len(text) <= 2000 if service == "discord" else len(text.encode()) < 4096
    assert "What to do" in text and LINK in text and "UTC" in text
    assert letter != "x" or "x" * 1000 in text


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
    """As in Kibana's issue 187823, where the flow said 202 and then failed for want of a card."""
    tls_mock.answer = lambda _: 202
    delivery = deliver(chat_bench(teams_url(tls_mock)))

    [attachment] = tls_mock.documents()[0]["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["type"] == "AdaptiveCard"
    title, text = (block["text"] for block in attachment["content"]["body"])
    assert title.startswith("Measuring device has failed")
    assert "It broke" in text
    assert delivery["status"] == "accepted"


@pytest.mark.parametrize("service", ["slack", "discord", "teams"])
def test_users_text_mentions_nobody_and_links_nowhere(chat_bench, mock, tls_mock, service):
    mock.answer = lambda _: (200, "ok", {})
    url = {"slack": SLACK, "discord": DISCORD, "teams": teams_url(tls_mock)}[service]
    bench = chat_bench(url, location=RUDE[-80:], description=RUDE, instructions=RUDE)
    raise_alarm(bench, "joint", RUDE)
    send_due(bench)
    assert log_of(bench)[0]["status"] == "accepted"
    posted = json.dumps(mock.documents() + tls_mock.documents(), ensure_ascii=False)
    assert "everyone" in posted
    assert not re.search(r"@everyone|<!channel|<@123|<at>|mention|\[click\]\(", posted)
    assert service == "slack" or not re.search(r"(?<!\\)\*", posted)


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
