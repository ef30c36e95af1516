import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import numpy as np
import pytest
import trustme

from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.ni import driver, link
from boltwatch.acquisition.backends.ni.device import NiDevice
from boltwatch.acquisition.backends.ni.settings import TlsSettings
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.acquisition.device import DeviceError, Recovery
from tests.acquisition.backends.emulator.faulty import FaultyEmulator


def failure_of(action, *arguments):
    with pytest.raises(DeviceError) as caught:
        action(*arguments)
    return caught.value


def test_a_server_that_is_down_is_waited_for(new_device):
    with FaultyEmulator(speed=0) as stopped:
        pass
    error = failure_of(new_device(address=stopped.address).connect)
    assert error.recovery is Recovery.RECONNECT
    assert stopped.address in str(error)


@pytest.fixture
def names(monkeypatch):
    """All the names that the system's resolver knows."""
    known, look_up = {"cdaq.test": "127.0.0.1"}, socket.getaddrinfo

    def look_up_known(host, *arguments):
        if host not in known:
            raise socket.gaierror("Name or service not known")
        return look_up(known[host], *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", look_up_known)
    return known


def test_a_cut_needs_no_name_lookup(new_device, start_streams, emulator, control, names):
    address = emulator.address.replace("127.0.0.1", "cdaq.test")
    device = new_device(address=address, allow_plain_text=True)
    start_streams(device)
    names.clear()
    device.cut_output()
    assert (control.counters().tasks, control.output_v()) == ([], 0)

    error = failure_of(device.connect)
    assert error.recovery is Recovery.RECONNECT
    assert "not known" in str(error)


def test_a_cut_link_leaves_tasks_that_the_next_connection_clears(device, start_streams, control):
    sensors, shaker = start_streams(device)
    control.set_link("down")
    assert failure_of(sensors.read, 100).recovery is Recovery.RECONNECT
    sensors.close()
    shaker.close()
    assert failure_of(device.zero_output).recovery is Recovery.RECONNECT
    assert (len(control.counters().tasks), control.output_v()) == (2, 1)

    control.set_link("up")
    device.connect()
    device.zero_output()
    assert (control.counters().tasks, control.output_v()) == ([], 0)


def test_a_silent_link_meets_its_deadline_and_frees_the_other_thread(
    new_device, start_streams, control
):
    device = new_device(link_timeout_s=1.5)
    _, shaker = start_streams(device)
    control.set_link("silent")
    with ThreadPoolExecutor() as threads:
        long_write = threads.submit(failure_of, shaker.write, np.ones(3600 * 64))
        error = failure_of(shaker.queued_samples)
        assert str(long_write.result()) == str(error)
    assert error.recovery is Recovery.RECONNECT
    assert "Deadline Exceeded" in str(error)

    control.set_link("up")
    device.zero_output()
    assert control.output_v() == 0


def test_calls_after_close_fail_as_device_errors(device, start_streams):
    sensors, _ = start_streams(device)
    device.close()
    assert "was closed" in str(failure_of(sensors.read, 100))
    sensors.close()


def test_a_restarted_server_has_forgotten_our_tasks(device, start_streams, control):
    sensors, _ = start_streams(device)
    control.restart_server()
    assert failure_of(sensors.read, 100).recovery is Recovery.RECONNECT


def test_a_dead_workers_output_does_not_repeat_and_its_successor_zeroes_it(
    device, new_device, start_streams, emulator, control
):
    start_streams(device)
    device.close()
    emulator.advance(1)
    assert (control.counters().is_generating, control.output_v()) == (False, 1)

    successor = new_device()
    assert failure_of(successor.open_input, 25600, 1).recovery is Recovery.RECONNECT
    successor.connect()
    successor.zero_output()
    assert (control.counters().tasks, control.output_v()) == ([], 0)


def test_a_live_worker_on_another_machine_is_not_evicted(
    device, new_device, start_streams, control, monkeypatch
):
    _, shaker = start_streams(device)
    monkeypatch.setattr(driver, "sleep", lambda _: shaker.write(np.ones(10)))
    rival = new_device()
    assert "Another Boltwatch" in str(failure_of(rival.connect))
    assert "Another Boltwatch" in str(failure_of(rival.zero_output))
    assert (control.counters().is_generating, control.output_v()) == (True, 1)


def test_a_reply_that_is_too_large_is_a_gap(new_device, start_streams, monkeypatch):
    monkeypatch.setattr(link, "_MAX_REPLY_BYTES", 10_000)
    sensors, _ = start_streams(new_device())
    assert failure_of(sensors.read, 2560).recovery is Recovery.RESTART


def test_a_server_without_daqmx_names_the_version_needed(new_device):
    with ThreadPoolExecutor(1) as threads:
        server = grpc.server(threads)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        error = failure_of(new_device(address=f"127.0.0.1:{port}").connect)
        server.stop(None).wait()
    assert error.recovery is Recovery.STOP
    assert "2.2 or later" in str(error)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca")
    for name in ("server", "client"):
        issued = authority.issue_cert("127.0.0.1", "cdaq.test")
        issued.cert_chain_pems[0].write_to_path(folder / name)
        issued.private_key_pem.write_to_path(folder / f"{name}-key")
    return folder


def zero_over_tls(folder, files, *, is_mutual, host="127.0.0.1"):
    pair = [(folder / name).read_bytes() for name in ("server-key", "server")]
    credentials = grpc.ssl_server_credentials([pair], (folder / "ca").read_bytes(), is_mutual)
    emulator = FaultyEmulator(speed=0)
    address = emulator.listen_securely(credentials)
    settings = emulated_ni_settings(address, RigDesign())
    paths = dict(zip(TlsSettings.model_fields, (folder / name for name in files), strict=False))
    changes = {"tls": TlsSettings(**paths) if files else None, "link_timeout_s": 20}
    changes["address"] = address.replace("127.0.0.1", host)
    with emulator, closing(NiDevice(settings.model_copy(update=changes))) as device:
        device.zero_output()
        return device.open_input(25600, 1).sample_rate_hz


@pytest.mark.parametrize("files", [["ca"], ["ca", "client", "client-key"]])
def test_tls_and_mutual_tls_connect(certificates, files):
    assert zero_over_tls(certificates, files, is_mutual=len(files) > 1) == 25600


def test_the_certificate_must_bear_the_configured_name(certificates, names):
    assert zero_over_tls(certificates, ["ca"], is_mutual=False, host="cdaq.test") == 25600
    names["other.test"] = "127.0.0.1"
    with pytest.raises(DeviceError, match="for that host name"):
        zero_over_tls(certificates, ["ca"], is_mutual=False, host="other.test")


@pytest.mark.parametrize(
    ("files", "recovery", "message"),
    [
        ([], Recovery.RECONNECT, "does not require TLS"),
        (["other-ca", "client", "client-key"], Recovery.RECONNECT, "CERTIFICATE_VERIFY_FAILED"),
        (["ca"], Recovery.RECONNECT, "trusts our `certificate_file`"),
        (["missing"], Recovery.STOP, "tls.ca_file .*No such file"),
        (["client-key"], Recovery.STOP, "tls.ca_file .*PEM certificate"),
        (["ca", "client", "server-key"], Recovery.STOP, "tls.key_file"),
    ],
)
def test_each_tls_mistake_is_named(certificates, files, recovery, message):
    with pytest.raises(DeviceError, match=message) as caught:
        zero_over_tls(certificates, files, is_mutual=True)
    assert caught.value.recovery is recovery
