"""A real mail server and a real ntfy, on loopback."""

import json
import shutil
import socket
import subprocess
from collections import defaultdict
from contextlib import suppress
from email import message_from_bytes, policy

import httpx
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.service.processes import free_port
from tests.waiting import wait_for


class MailServer:
    """`refusals` gives the code for each bad address, and `answer(mail)` that for a mail.

    With a `password` it takes mail only after a login. The options are those of aiosmtpd.
    """

    def __init__(self, password=None, **options):
        self.password, self.port = password, free_port()
        self.refusals, self.answer = {}, lambda mail: 250
        self.mails, self.inboxes, self.logins = [], defaultdict(list), []
        if password:
            options |= {"authenticator": self._log_in, "auth_required": True}
        self._controller = Controller(
            self, "127.0.0.1", self.port, server_hostname="localhost", ready_timeout=30, **options
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *error):
        self._controller.stop()

    def target(self, query, scheme="mailto", login=""):
        url = f"{scheme}://{login}127.0.0.1:{self.port}?from=bw@example.org&{query}"
        return {"name": "mail", "url": url}

    def subjects(self, address):
        return [mail["Subject"] for mail in self.inboxes[address]]

    def _log_in(self, server, session, envelope, mechanism, given):
        self.logins.append(given.login.decode())
        return AuthResult(success=given.password == self.password.encode(), handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.refusals:
            return f"{self.refusals[address]} not here"
        envelope.rcpt_tos.append(address)
        return "250 ok"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        mail = message_from_bytes(envelope.content, policy=policy.default)
        if (code := self.answer(mail)) != 250:
            return f"{code} not here"
        self.mails.append(mail)
        for address in envelope.rcpt_tos:
            self.inboxes[address].append(mail)
        return "250 ok"


class Ntfy:
    """With its default limits, and no file or variable that could name a server upstream."""

    def __init__(self, folder):
        if (program := shutil.which("ntfy")) is None:
            pytest.skip("ntfy is not installed")
        self.port, config = free_port(), folder / "ntfy.yml"
        config.write_text(f"listen-http: 127.0.0.1:{self.port}\nlog-level: error\n")
        self._command = [program, "serve", "--config", config]

    def __enter__(self):
        self._process = subprocess.Popen(self._command, env={})
        wait_for(self._answers)
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def messages(self, topic):
        """As a phone would fetch them."""
        url = f"http://127.0.0.1:{self.port}/{topic}/json?poll=1"
        return [json.loads(line) for line in httpx.get(url, verify=False).content.splitlines()]
