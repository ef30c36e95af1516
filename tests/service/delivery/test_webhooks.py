import base64
import hmac
import logging
from datetime import timedelta
from email.utils import format_datetime

import pytest
from pydantic import ValidationError
from standardwebhooks import Webhook

from boltwatch.service.clock import utc_now
from boltwatch.service.delivery.webhook import WebhookTransport
from boltwatch.service.errors import RefusalError
from tests.service.bench import SECRET
from tests.service.delivery.mocks import Mock, clear_alarm, log_of, raise_alarm, send_due

OTHER_SECRET = "whsec_" + "b3RoZXIh" * 4


def attempt(mock, timeout_s=20):
    return WebhookTransport(mock.url, [SECRET], timeout_s).send("msg_1", "{}")


def test_an_alarm_is_signed_and_says_what_happened_how_sure_and_what_to_do(mock, make_bench):
    server = {"public_url": "https://lab.example.org/bolts/"}
    bench = make_bench(targets=[mock.target()], server=server).commission()
    bench.upload(30, looseness=1)
    send_due(bench)

    [(headers, body)] = mock.posts
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.digest(b"secret" * 4, signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    message = Webhook(SECRET).verify(body, headers)  # By the real clock, not the bench's.
    data = message["data"]
    assert message["type"] == "alarm.raised"
    assert data["summary"] == "Joint may be loose: bench (high priority)"
    assert f"scored {data['result']['score']:.3g}" in data["certainty"]
    assert "torque" in data["advice"]
    assert data["url"] == "https://lab.example.org/bolts/#/rigs/bench"
    assert len(body) < 20_000


def test_both_secrets_sign_during_a_rotation(mock, make_bench, tmp_path, monkeypatch):
    (tmp_path / "old").write_text(f"{SECRET}\r\n", encoding="utf-8-sig")
    monkeypatch.setenv("NEW_SECRET", OTHER_SECRET)
    target = mock.target(secret={"env": "NEW_SECRET"}, previous_secret={"file": tmp_path / "old"})
    bench = make_bench(targets=[target])
    raise_alarm(bench)
    send_due(bench)

    [(headers, body)] = mock.posts
    for secret in (SECRET, OTHER_SECRET):
        assert Webhook(secret).verify(body, headers)["type"] == "alarm.raised"


def test_filters_choose_by_event_category_and_rig(mock, make_bench):
    targets = [
        mock.target("clears", events=["alarm.cleared"]),
        mock.target("joints", categories=["joint"]),
        mock.target("other", rigs=["other"]),
    ]
    bench = make_bench(targets=targets, rigs=[{"name": "bench"}, {"name": "other"}])
    raise_alarm(bench)
    clear_alarm(bench)
    raise_alarm(bench, "joint")
    raise_alarm(bench, rig="other")
    raise_alarm(bench, "disk", rig=None)

    assert [(one["target"], one["type"], one["rig"]) for one in log_of(bench)] == [
        ("clears", "alarm.cleared", "bench"),
        ("joints", "alarm.raised", "bench"),
        ("other", "alarm.raised", "other"),
        ("other", "alarm.raised", None),
    ]


@pytest.mark.parametrize(
    ("status", "verdict"),
    [
        *[(200, "delivered"), (204, "delivered"), (202, "accepted"), (400, "refused")],
        *[(307, "unavailable"), (401, "unavailable"), (410, "unavailable"), (503, "unavailable")],
    ],
)
def test_only_2xx_is_success_and_no_redirect_is_followed(mock, status, verdict):
    mock.answer = lambda _: (status, "", {"Location": mock.url})
    assert attempt(mock).verdict == verdict
    assert len(mock.posts) == 1


def test_retry_after_is_read_in_both_forms(mock):
    in_an_hour = format_datetime(utc_now() + timedelta(hours=1), usegmt=True)
    for asked, wait_s in (("120", 120), (in_an_hour, 3600), ("soon", 0)):
        mock.answer = lambda _, asked=asked: (429, "", {"Retry-After": asked})
        assert attempt(mock).retry_after_s == pytest.approx(wait_s, rel=0.05)


@pytest.mark.parametrize("manner", ["hang", "trickle"])
def test_an_attempt_ends_at_its_deadline(mock, tls_mock, manner):
    for server in (mock, tls_mock):
        server.answer = lambda _: manner
        assert attempt(server, 0.2).reason == "no whole answer within 0.2 s"


def test_a_receivers_certificate_is_checked(tls_mock, monkeypatch):
    assert attempt(tls_mock).verdict == "delivered"
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "CERTIFICATE_VERIFY_FAILED" in attempt(tls_mock).reason


def test_no_secret_reaches_a_reply_or_the_log(make_bench, caplog):
    caplog.set_level(logging.DEBUG, "service")
    with Mock() as mock:
        url = f"http://ann:pw7@127.0.0.1:{mock.port}/in/PathToken9?key=Query%2BToken"
        echo = f"no webhook at /in/PathToken9 for Query+Token, pw7 or {SECRET}\x00\x1b[2J"
        mock.answer = lambda _: (404, echo, {})
        bench = make_bench(targets=[mock.target(url=url)])
        raise_alarm(bench)
        send_due(bench)

    [delivery] = log_of(bench)
    assert (
        delivery["outcome"] == "404 Not Found: no webhook at /in/*** for ***, *** or whsec_*** [2J"
    )
    [target] = bench.get("/api/v1/targets")["items"]
    assert target["last_error"] == delivery["outcome"]
    assert delivery["outcome"] in caplog.text
    assert "Token" not in caplog.text + repr(bench.config) + repr(target)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"url": "hooks.example.org/Hidden"}, "must be http://HOST"),
        ({"url": "http://127.0.0.1:99999/Hidden"}, "must be http://HOST"),
        ({"secret": "Hidden password!"}, "random bytes in base64"),
        ({"secret": ""}, "random bytes in base64"),
        ({"secret": {"env": "NO_SUCH_VARIABLE"}}, "NO_SUCH_VARIABLE is not set"),
        ({"url": {"file": "no-such-file"}}, "cannot read no-such-file"),
        ({"url": "http://127.0.0.1:9/Hidden", "secret": None}, "give it a secret"),
        ({"url": "slack://Hidden", "secret": None}, "knows slack://, but the rest"),
    ],
)
def test_a_bad_target_is_refused_at_start_up_by_name(mock, make_bench, change, cause):
    with pytest.raises(RefusalError, match=f"target 'hook': .*{cause}") as refusal:
        make_bench(targets=[mock.target() | change])
    assert "Hidden" not in str(refusal.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"events": ["alarm.risen"]}, "alarm.raised"),
        ({"rigs": ["bnech"]}, "no rig named 'bnech'"),
        ({"secret": {}}, "either env or file"),
        ({"secret": None, "previous_secret": SECRET}, "needs a secret"),
    ],
)
def test_a_filter_or_secret_that_cannot_work_is_refused(mock, make_bench, change, cause):
    with pytest.raises(ValidationError, match=cause):
        make_bench(targets=[mock.target() | change])
