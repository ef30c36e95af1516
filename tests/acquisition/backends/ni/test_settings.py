import pytest
from pydantic import ValidationError

from boltwatch.acquisition.backends.ni.settings import NiSettings

BASE = {"kind": "accelerometer", "name": "base", "channel": "Mod1/ai0", "sensitivity_mv_per_g": 100}


def settings(**changes):
    return NiSettings.model_validate({"sensors": [BASE]} | changes)


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("localhost", "localhost:31763"),
        (" 127.0.0.1:50 ", "127.0.0.1:50"),
        ("[::1]", "[::1]:31763"),
    ],
)
def test_loopback_needs_no_tls_and_the_port_is_optional(typed, address):
    assert settings(address=typed).address == address


def test_another_machine_needs_tls_or_explicit_consent():
    with pytest.raises(ValidationError, match="allow_plain_text"):
        settings(address="cdaq.example")
    assert settings(address="cdaq.example", allow_plain_text=True).tls is None
    assert settings(address="cdaq.example", tls={"ca_file": "ca.pem"}).tls.key_file is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"address": "http://localhost:31763"}, "host:port"),
        ({"address": ""}, "host:port"),
        ({"address": "::1"}, "host:port"),
        ({"address": "localhost:99999"}, "out of range"),
        ({"tls": {"ca_file": "a"}}, "needs the address"),
        ({"address": "localhost", "tls": {"ca_file": "a", "key_file": "b"}}, "needs both"),
        ({"output_channel": "Mod2/ai0"}, "must name one channel"),
        ({"output_channel": "Mod2/ao0:1"}, "must name one channel"),
        ({"sensors": []}, "at least 1"),
        ({"sensors": [BASE, BASE | {"name": "b", "channel": "mod1/AI0"}]}, "have the channel"),
        ({"sensors": [BASE, BASE | {"channel": "Mod1/ai1"}]}, "have the name"),
        ({"sensors": [BASE | {"sensitivity_mv_per_g": 0}]}, "sensitivity_mv_per_g"),
        ({"sensors": [BASE | {"polarity": 0}]}, "polarity"),
    ],
)
def test_bad_settings_are_refused_by_name(changes, message):
    with pytest.raises(ValidationError, match=message):
        settings(**changes)


def test_every_spelling_of_one_output_module_has_one_identity():
    def identity(address, output):
        return settings(address=address, output_channel=output).identity

    assert identity("localhost", "Mod2/ao0") == identity("127.0.0.1:31763", "/mod2/AO1")
    assert identity("localhost", "Mod2/ao0") != identity("localhost", "Mod3/ao0")
    assert identity("localhost:1", "Mod2/ao0") != identity("localhost:2", "Mod2/ao0")


def test_the_calibration_travels_with_the_channel():
    channel = settings().sensors[0].describe()
    assert (channel.unit, channel.full_scale) == ("m/s2", pytest.approx(50 * 9.80665))
    assert channel.calibration["sensitivity_mv_per_g"] == 100
    assert channel.calibration["iepe_current_a"] == 0.002


def test_tls_files_lie_beside_the_configuration_file(tmp_path):
    table = {"address": "cdaq.example", "tls": {"ca_file": "ca.pem"}, "sensors": [BASE]}
    loaded = NiSettings.model_validate(table, context={"folder": tmp_path})
    assert loaded.tls.ca_file == tmp_path / "ca.pem"
