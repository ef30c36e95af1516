"""The driver, the server and the modules. Nothing here touches a task or an output."""

from collections.abc import Iterator
from contextlib import closing

from boltwatch.acquisition.backends.ni.driver import Driver
from boltwatch.acquisition.backends.ni.sensors import module_of
from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.checkup.findings import Finding

_EMULATOR_VERSION = "0.0.0"


def check_installation(settings: NiSettings) -> Iterator[Finding]:
    """Raises `DeviceError` if the driver cannot be reached."""
    with closing(Driver(settings)) as driver:
        version, modules = driver.version(), driver.modules()
    if settings.address is not None:
        yield _describe_server(settings)
    is_emulated = version == _EMULATOR_VERSION
    yield Finding("driver", "Boltwatch's emulator" if is_emulated else f"NI-DAQmx {version}")

    expected = {module_of(sensor.channel).lower(): "9234" for sensor in settings.sensors}
    if settings.output_channel is not None:
        expected[module_of(settings.output_channel).lower()] = "9263"
    for module in modules:
        model = expected.get(module.name.lower())
        if model is None or model in module.product:
            yield Finding("module", str(module))
        else:
            yield Finding(
                "module",
                f"{module} is used as an NI-{model}. Check the slot; for another model, check that "
                "its range, IEPE current and behaviour after a stop are the same.",
                "warning",
            )


def _describe_server(settings: NiSettings) -> Finding:
    if settings.tls is not None and settings.tls.certificate_file is not None:
        return Finding("server", f"{settings.address}, mutual TLS")
    text = f"{settings.address}, {'plain text' if settings.tls is None else 'TLS'}"
    if settings.is_loopback:
        return Finding("server", text)
    advice = "Anyone who can reach the port can drive the shaker: set up mutual TLS."
    return Finding("server", f"{text}. {advice}", "warning")
