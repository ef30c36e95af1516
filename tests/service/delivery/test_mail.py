"""Mail through a real server, as sites set theirs up."""

from urllib.parse import quote

import pytest

from boltwatch.service.delivery.chat import ChatTransport
from boltwatch.service.errors import RefusalError
from tests.service.delivery.mocks import keep_trying, log_of, raise_alarm, send_due
from tests.service.delivery.servers import MailServer

PASSWORD = "p@ss:w/rd&#%"
TO_ANN = "to=ann@example.org"

pytestmark = pytest.mark.usefixtures("apprise_here")


def secured(office, password=PASSWORD):
    return office.target(TO_ANN, "mailtos", f"boltwatch:{quote(password, safe='')}@")


def deliver(bench, message="It broke."):
    raise_alarm(bench, message=message)
    send_due(bench)
    return log_of(bench)[0]


def test_it_logs_in_after_starttls(make_bench, tls):
    with MailServer(PASSWORD, tls_context=tls, require_starttls=True) as office:
        assert deliver(make_bench(targets=[secured(office)]))["status"] == "accepted"
    assert (office.logins, len(office.mails)) == (["boltwatch"], 1)


def test_a_password_that_could_never_be_sent_is_refused_at_once(post_office):
    with pytest.raises(RefusalError, match="login must be in ASCII"):
        ChatTransport(secured(post_office, "Schlüssel")["url"], timeout_s=1)


def test_tls_may_begin_with_the_connection(make_bench, tls):
    with MailServer(ssl_context=tls) as office:
        deliver(make_bench(targets=[office.target(f"{TO_ANN}&mode=ssl", "mailtos")]))
    assert len(office.mails) == 1


def test_a_wrong_password_is_named_and_loses_no_alarm(make_bench, tls):
    with MailServer("renewed", tls_context=tls) as office:
        bench = make_bench(targets=[secured(office)])
        assert "Authentication credentials invalid" in deliver(bench)["outcome"]
        keep_trying(bench, 10)
        office.password = PASSWORD
        keep_trying(bench, 1)
    assert office.mails[0]["Subject"] == log_of(bench)[0]["summary"]


@pytest.mark.parametrize("fault", ["STARTTLS", "certificate verify failed"])
def test_the_password_goes_only_to_a_server_that_proves_itself(make_bench, tls, monkeypatch, fault):
    monkeypatch.delenv("SSL_CERT_FILE")
    context = None if fault == "STARTTLS" else tls
    with MailServer(PASSWORD, tls_context=context) as office:
        delivery = deliver(make_bench(targets=[secured(office)]))
    assert (delivery["status"], office.logins) == ("pending", [])
    assert fault in delivery["outcome"]


def test_a_server_that_wants_tls_is_quoted(make_bench, tls):
    with MailServer(tls_context=tls, require_starttls=True) as office:
        delivery = deliver(make_bench(targets=[office.target(TO_ANN)]))
    assert delivery["outcome"] == "530 Must issue a STARTTLS command first"


def test_a_mail_that_is_too_large_holds_up_no_other(make_bench):
    with MailServer(data_size_limit=4000) as office:
        bench = make_bench(targets=[office.target(TO_ANN)])
        raise_alarm(bench, "sensor", "It broke. " * 1000)
        assert deliver(bench)["outcome"].startswith("552 ")
    assert [one["status"] for one in log_of(bench)] == ["pending", "accepted"]


def test_line_breaks_add_no_header_and_a_lone_dot_ends_no_mail(make_bench, post_office):
    target = post_office.target(f"{TO_ANN}&name={quote('Süd' + chr(10) + 'Bcc: x@example.org')}")
    message = "It broke.\r\nBcc: x@example.org\r\n.\r\nQUIT\n.\nThe end."
    deliver(make_bench(targets=[target]), message)
    [mail] = post_office.mails
    assert (list(post_office.inboxes), mail["Bcc"]) == (["ann@example.org"], None)
    assert " ".join(message.split()) in " ".join(mail.get_content().split())
