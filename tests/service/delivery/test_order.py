"""A message's trouble is its own, and the last word on each alarm is the newest."""

import random

import pytest

from boltwatch.service.delivery.sender import PATIENCE
from boltwatch.service.delivery.transport import Answer
from tests.service.delivery.mocks import (
    clear_alarm,
    delivery_alarm,
    keep_trying,
    log_of,
    raise_alarm,
    send_due,
)

RIGS = [f"rig-{number}" for number in range(8)]
ODD = "Something odd."


class Receiver:
    """Gives `trouble` as its answer to odd raises, or to everything while it is down."""

    def __init__(self, mock, trouble):
        self.trouble, self.is_down, self.is_picky, self.taken = trouble, False, True, []
        mock.answer = self.answer

    def answer(self, post):
        is_odd = post["type"] == "alarm.raised" and post["data"]["message"] == ODD
        if self.is_down or (self.is_picky and is_odd):
            return self.trouble
        self.taken.append((post["data"]["rig"], post["type"].removeprefix("alarm.")))
        return 200

    def news_of(self, rig):
        return [event for its_rig, event in self.taken if its_rig == rig]


@pytest.fixture
def plant(mock, make_bench):
    return make_bench(targets=[mock.target()], rigs=[{"name": name} for name in RIGS])


@pytest.mark.parametrize("trouble", [400, 403, 500, 502, "drop"])
def test_an_odd_message_holds_up_no_other_rig_or_alarm(mock, plant, trouble):
    receiver = Receiver(mock, trouble)
    raise_alarm(plant, message=ODD, rig="rig-0")
    send_due(plant)
    raise_alarm(plant, rig="rig-1")
    clear_alarm(plant, rig="rig-1")
    raise_alarm(plant, "sensor", rig="rig-0")
    send_due(plant)
    assert sorted(receiver.taken) == [
        ("rig-0", "raised"),
        ("rig-1", "cleared"),
        ("rig-1", "raised"),
    ]
    assert receiver.news_of("rig-1") == ["raised", "cleared"]

    keep_trying(plant, PATIENCE)
    assert delivery_alarm(plant)


def test_fresh_news_passes_many_odd_messages_within_seconds(mock, plant):
    receiver = Receiver(mock, 500)
    for rig in RIGS[1:]:
        raise_alarm(plant, message=ODD, rig=rig)
    keep_trying(plant, 3)
    raise_alarm(plant, rig="rig-0")
    plant.clock.advance(10)
    send_due(plant)
    assert receiver.news_of("rig-0") == ["raised"]


@pytest.mark.parametrize("trouble", [400, 500])
def test_an_old_raise_never_arrives_by_itself_after_its_clear(mock, hooked, trouble):
    receiver = Receiver(mock, trouble)
    raise_alarm(hooked, message=ODD)
    clear_alarm(hooked)
    send_due(hooked)
    assert receiver.taken == []
    keep_trying(hooked, PATIENCE)
    receiver.is_picky = False
    hooked.restart()
    keep_trying(hooked, 2)
    assert receiver.news_of("bench") == ["cleared"]
    assert log_of(hooked)[0]["status"] == "failed"
    assert delivery_alarm(hooked)

    hooked.post("/api/v1/targets/hook/replay")
    send_due(hooked)
    assert receiver.news_of("bench") == ["cleared", "raised", "cleared"]
    assert delivery_alarm(hooked) is None


def test_a_message_that_only_chokes_a_receiver_is_retried_until_it_passes(mock, hooked):
    receiver = Receiver(mock, 500)
    raise_alarm(hooked, message=ODD)
    keep_trying(hooked, PATIENCE + 3)
    receiver.is_picky = False
    keep_trying(hooked, 1)
    assert receiver.news_of("bench") == ["raised"]
    assert delivery_alarm(hooked) is None


@pytest.mark.parametrize(("trouble", "posts_a_turn"), [(500, 2), (503, 1)])
def test_a_dead_target_is_spared_and_then_gets_its_backlog_in_order(
    mock, plant, trouble, posts_a_turn
):
    receiver = Receiver(mock, trouble)
    receiver.is_down = True
    for change in (raise_alarm, clear_alarm):
        for rig in RIGS:
            change(plant, rig=rig)
    send_due(plant)
    assert len(mock.posts) <= 3
    mock.posts.clear()
    keep_trying(plant, 12)
    send_due(plant)
    assert len(mock.posts) == 12 * posts_a_turn

    receiver.is_down = False
    mock.posts.clear()
    raise_alarm(plant, "sensor", rig="rig-0")
    keep_trying(plant, 1)
    assert mock.ids() == [one["message_id"] for one in log_of(plant, status="delivered")]
    assert len(mock.posts) == 2 * len(RIGS) + 2


def test_one_error_changes_no_order(mock, plant):
    answers = [500]
    mock.answer = lambda _: answers.pop() if answers else 200
    for rig in RIGS[:3]:
        raise_alarm(plant, rig=rig)
    keep_trying(plant, 2)
    assert [post["data"]["rig"] for post in mock.documents()] == ["rig-0", *RIGS[:3]]


def test_whatever_the_answers_each_alarms_news_arrives_once_and_in_order(plant):
    chance, taken = random.Random(1), []
    verdicts = ["delivered", "unavailable", "refused", *["choked"] * 9]

    def send(message_id, *_):
        if (verdict := chance.choice(verdicts)) == "delivered":
            taken.append(message_id)
        return Answer(verdict, "by chance")

    plant.plant.dispatcher.senders["hook"].transport.send = send
    for _ in range(120):
        chance.choice([raise_alarm, clear_alarm])(plant, rig=chance.choice(RIGS[:3]))
        plant.clock.advance(chance.choice([0, 5, 600]))
        send_due(plant)
    verdicts[:] = ["delivered"]
    keep_trying(plant, 2)

    assert not log_of(plant, status="pending")
    for rig in RIGS[:3]:
        log = [one for one in log_of(plant, limit=1000) if one["rig"] == rig]
        sent = [one["message_id"] for one in log if one["status"] == "delivered"]
        assert [one for one in taken if one in sent] == sent
        assert log[-1]["status"] == "delivered" or delivery_alarm(plant)
