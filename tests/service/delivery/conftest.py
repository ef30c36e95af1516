import socket
import ssl
import warnings

import pytest
import trustme

from boltwatch.service.delivery.chat import ChatTransport
from tests.service.delivery.mocks import Mock
from tests.service.delivery.servers import MailServer

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "'imghdr' is deprecated")  # In Apprise.
    from apprise.plugins.discord import NotifyDiscord
    from apprise.plugins.slack import NotifySlack

    from boltwatch.service.delivery.apprise_call import call


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """A slip in a test must not reach a real chat service, directly or through a proxy."""
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *arguments, **options):
        assert host in ("127.0.0.1", b"127.0.0.1", "localhost"), f"{host} is not a mock"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "*")


@pytest.fixture
def mock():
    with Mock() as server:
        yield server


@pytest.fixture
def post_office():
    with MailServer() as server:
        yield server


@pytest.fixture
def apprise_here(monkeypatch):
    """Apprise runs in the test's own process, which is far quicker than starting one each time."""

    def call_here(transport, limit_s, **request):
        return call(transport._url, timeout_s=30, **request)

    monkeypatch.setattr(ChatTransport, "_call", call_here)


@pytest.fixture
def hooked(mock, make_bench, database_url):
    """A bench on each database in turn, whose one target is `mock`."""
    return make_bench(database_url=database_url, targets=[mock.target()])


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """For a server on loopback, from an authority that the service trusts."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(name, str(tmp_path / "ca.pem"))
    return context


@pytest.fixture
def tls_mock(tls):
    with Mock(tls=tls) as server:
        yield server


@pytest.fixture
def chat_bench(make_bench, mock, monkeypatch, apprise_here):
    """Apprise has Slack's and Discord's hosts built in, so it runs here, pointed at the mock."""
    monkeypatch.setattr(NotifySlack, "webhook_url", mock.url)
    monkeypatch.setattr(NotifyDiscord, "notify_url", mock.url)
    server = {"public_url": "https://lab.example.org"}
    return lambda url, **rig: make_bench(
        targets=[{"name": "chat", "url": url}], server=server, rigs=[{"name": "bench"} | rig]
    )
