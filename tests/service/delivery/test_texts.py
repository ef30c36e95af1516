"""No alarm is lost for its length, and people read the text that the site wrote."""

from urllib.parse import quote
from uuid import uuid4

import pytest

from tests.service.delivery import chats
from tests.service.delivery.mocks import log_of, raise_alarm, send_due
from tests.service.delivery.servers import Ntfy

LONGEST = {"name": 64, "description": 120, "location": 80, "asset_id": 64, "instructions": 1000}
NAME = "@everyone <!channel> *P_1_* :tada: 🔩"
LOCATION = "<@123> [hall](http:x) `B` &lt; =?utf-8?q?=0A?= ü"
INSTRUCTIONS = [
    "# First, tell @here, x@everyone, <at>ann</at> and <#42>.",
    "1. Turn __slowly__ to **120** N m if F < 5 & T > 3, ~~not~~ ||more||, as in C:\\new\\.",
    "- See https://wiki.example.org/p_1/how-to_(bolts)?a=1&b=2#top. Or write to lab@example.org.",
    "> [Click](https://x.example.org) <b>now</b> {{DATE(2026-03-01T12:00:00Z)}}",
]


@pytest.fixture(scope="module")
def ntfy(tmp_path_factory):
    with Ntfy(tmp_path_factory.mktemp("ntfy")) as server:
        yield server


@pytest.fixture(params=["slack", "slack blocks", "discord", "teams", "ntfy", "real ntfy", "mail"])
def service(request, mock):
    """Its URL, and what gives the title and the text of each message that it has shown."""
    if request.param == "mail":
        office = request.getfixturevalue("post_office")
        return office.target("to=ann@example.org")["url"], lambda: [
            (mail["Subject"], mail.get_content()) for mail in office.mails
        ]
    if request.param == "real ntfy":
        server, topic = request.getfixturevalue("ntfy"), uuid4().hex
        return chats.ntfy_url(server, topic), lambda: [
            (one["title"], one["message"]) for one in server.messages(topic)
        ]
    if request.param == "teams":
        mock = request.getfixturevalue("tls_mock")
    url, read = {
        "slack": (chats.SLACK, chats.read_slack),
        "slack blocks": (f"{chats.SLACK}?blocks=yes", chats.read_slack),
        "discord": (chats.DISCORD, chats.read_discord),
        "teams": (chats.teams_url(mock), chats.read_teams),
        "ntfy": (chats.ntfy_url(mock), chats.read_ntfy),
    }[request.param]
    mock.answer = chat = chats.Chat(read)
    return url, lambda: chat.shown


def alarm_as_shown(bench, shown, rig, message):
    raise_alarm(bench, "joint", message, rig)
    send_due(bench)
    delivery = log_of(bench)[-1]
    assert delivery["status"] == "accepted", delivery["outcome"]
    return delivery["summary"], *shown()[-1]


def test_markup_and_mentions_stay_text_and_addresses_stay_whole(chat_bench, service):
    url, shown = service
    bench = chat_bench(url, name=NAME, location=LOCATION, instructions="\n".join(INSTRUCTIONS))
    summary, title, text = alarm_as_shown(bench, shown, NAME, f"Channel '{NAME}' fell.")

    assert title.replace("\u200b", "") == summary
    lines = text.replace("\u200b", "").replace("What to do: ", "").splitlines()
    assert [line for line in INSTRUCTIONS if line not in lines] == []
    assert f"What was seen: Channel '{NAME}' fell." in lines
    assert INSTRUCTIONS[2] in text


@pytest.mark.parametrize("letter", ["x", "*", "&", ":a", '"', "😀"])
def test_the_longest_alarm_keeps_its_priority_advice_time_and_link(chat_bench, service, letter):
    """Alertmanager's users have seen test messages arrive, while real alerts did not."""
    (url, shown), rig = service, {key: (letter * most)[:most] for key, most in LONGEST.items()}
    bench = chat_bench(url, **rig)
    _, title, text = alarm_as_shown(bench, shown, rig["name"], f"{letter}\x1b" * 20_000)

    assert title.startswith("Structure has changed") and title.endswith("(medium priority)")
    assert f"What to do: {rig['instructions'][: 1000 if letter == 'x' else 150]}" in text
    *_, cut, time, link = filter(None, text.splitlines())
    assert (cut[-1], time) == ("…", "At 2026-03-01 12:00:00 UTC.")
    assert link == f"https://lab.example.org/#/rigs/{quote(rig['name'])}"
