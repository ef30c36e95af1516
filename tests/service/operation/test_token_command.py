from itertools import islice

import pytest
from click.testing import CliRunner

from boltwatch.service.cli.main import main
from tests.service.processes import Service, free_port


@pytest.fixture
def token(tmp_path):
    config = tmp_path / "boltwatch.toml"
    # The command must not need the secrets that only the service is given.
    config.write_text(
        'data_dir = "data"\nrigs = [{name = "bench"}]\n'
        'targets = [{name = "chat", url = {env = "NO_SUCH_VARIABLE"}}]'
    )
    return lambda *words: CliRunner().invoke(main, ["token", *words, "--config", str(config)])


def test_a_token_works_from_when_it_is_added_until_it_is_revoked(token, make_bench):
    secret = token("add", "ann", "--role", "Operator").stdout.strip()
    bench, headers = make_bench(), {"Authorization": f"Bearer {secret}"}
    assert bench.client.get("/api/v1/me", headers=headers).json()["role"] == "operator"
    listing = token("list").stdout
    assert listing.splitlines()[2].split()[:2] == ["ann", "operator"]
    assert secret not in listing

    assert token("revoke", "ann").exit_code == 0
    assert bench.client.get("/api/v1/me", headers=headers).status_code == 401
    assert [event["actor"] for event in bench.get("/api/v1/audit")["items"]] == [
        "(command line)"
    ] * 2


@pytest.mark.slow
def test_a_stored_token_in_the_environment_keeps_its_role(token, tmp_path):
    secret, port = token("add", "pump", "--role", "worker").stdout.strip(), free_port()
    config = tmp_path / "serving.toml"
    config.write_text(f'data_dir = "data"\nserver.port = {port}\nrigs = [{{name = "bench"}}]')
    with Service("serve", "--config", config, port=port, token=secret) as service:
        assert service.client.get("/api/v1/tokens").status_code == 403


def test_refusals_name_their_cause(token):
    assert "there is no store" in token("list").stderr
    token("add", "ann")
    refusals = {
        ("add", "ann"): "already been named",
        ("add", "a/b"): "use up to 64",
        ("revoke", "bob"): "no valid token",
    }
    for words, cause in refusals.items():
        result = token(*words)
        assert (result.exit_code, result.stdout) == (2, "")
        assert cause in result.stderr


def test_the_list_shows_which_rigs_a_token_reaches(token):
    assert "not configured" in token("add", "pump", "--role", "worker").stderr
    assert "not configured" not in token("add", "hall", "--role", "worker", "--rig", "bench").stderr
    token("add", "screen")
    rows = [line.split()[:3] for line in token("list").stdout.splitlines()[2:]]
    assert [row[::2] for row in rows] == [["pump", "pump"], ["hall", "bench"], ["screen", "(all)"]]


@pytest.mark.slow
def test_a_stream_ends_once_its_token_is_revoked(token, tmp_path):
    secret, port = token("add", "screen").stdout.strip(), free_port()
    config = tmp_path / "serving.toml"
    config.write_text(f'data_dir = "data"\nserver.port = {port}\nrigs = [{{name = "bench"}}]')
    with (
        Service("serve", "--config", config, port=port, token=secret) as service,
        service.client.stream("GET", "/api/v1/stream") as stream,
    ):
        lines = stream.iter_lines()
        assert next(lines) == "event: health"
        token("revoke", "screen")
        ticks = [*islice((line for line in lines if line == "event: tick"), 60)]
        assert len(ticks) < 60
