"""A cDAQ as a `Device`. It reports failures; retrying and ramping are the worker's."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import nidaqmx
from nidaqmx.stream_writers import AnalogSingleChannelWriter

from boltwatch.acquisition.backends.ni.driver import Driver, Role, discard
from boltwatch.acquisition.backends.ni.errors import (
    RESERVED_CODES,
    UNKNOWN_NAME_CODES,
    driver_code,
    driver_errors,
)
from boltwatch.acquisition.backends.ni.sensors import module_of
from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.backends.ni.streams import NiInput, NiOutput
from boltwatch.acquisition.device import DeviceError, Recovery

_ZERO_TIMEOUT_S = 2.0

_log = logging.getLogger(__name__)


class NiDevice:
    """An NI-9234 for the sensors and, unless the rig only listens, an NI-9263 for the shaker."""

    def __init__(self, settings: NiSettings) -> None:
        self._settings = settings
        self._driver: Driver | None = None
        self._output: NiOutput | None = None
        self._roles_seen_working: set[Role] = set()
        self._has_connected = False

    def connect(self) -> None:
        self.close()
        driver = self._reach()
        if self._settings.output_channel is not None:
            driver.clear_leftover("output")
        driver.clear_leftover("input")
        if not self._has_connected:  # Later on, that task is our own thermometers'.
            driver.clear_own("thermometers")
        self._has_connected = True

    def zero_output(self) -> None:
        if (channel := self._settings.output_channel) is not None:
            self._reach().clear_leftover("output")
            self._write_zero(channel)

    def cut_output(self) -> bool:
        channel = self._settings.output_channel
        if channel is None or self._output is None:
            return False
        if self._settings.address is None:
            had_stopped = self._output.abort()
            self._write_zero(channel)
            return had_stopped
        # On the old link these calls would wait behind whole blocks, in both directions.
        # Closing it drops those, and frees the threads that wait for them.
        congested = self._driver
        self.close()
        self._driver = driver = Driver(self._settings, congested)
        had_stopped = driver.clear_own("output")
        self._write_zero(channel)
        driver.clear_own("input")
        return had_stopped

    def open_input(self, sample_rate_hz: float, buffer_s: float) -> NiInput:
        sensors, settle_s = self._settings.vibration_sensors, self._settings.settle_s
        with self._setting_up("input", "set up the sensors") as task:
            return NiInput(task, sensors, sample_rate_hz, buffer_s, settle_s)

    def open_output(self, sample_rate_hz: float, queue_s: float, limit_v: float) -> NiOutput:
        channel = self._settings.output_channel
        if channel is None:
            raise DeviceError(
                "This rig has no output. Set `output_channel`, or let it only listen.",
                Recovery.STOP,
            )
        with self._setting_up("output", f"set up {channel}") as task:
            self._output = NiOutput(task, channel, sample_rate_hz, queue_s, limit_v)
        return self._output

    def close(self) -> None:
        if self._driver is not None:
            self._driver.close()
            self._driver = None

    def _write_zero(self, channel: str) -> None:
        try:
            with self._setting_up("output", f"write 0 V to {channel}") as task:
                # With no sample clock the write takes effect at once.
                task.ao_channels.add_ao_voltage_chan(channel)
                writer = AnalogSingleChannelWriter(task.out_stream)
                writer.write_one_sample(0.0, _ZERO_TIMEOUT_S)
            discard(task)
        except DeviceError as error:
            # A reset would abort another program's task, and cannot cure a wrong name.
            if driver_code(error) in (None, *RESERVED_CODES, *UNKNOWN_NAME_CODES):
                raise
            _log.warning("%s Resetting the module instead.", error)
            self._reach().reset(module_of(channel))

    def _reach(self) -> Driver:
        """Replace a broken link, so that 0 V gets through as soon as anything can."""
        if self._driver is None or self._driver.is_broken:
            self._driver = Driver(self._settings)
        return self._driver

    @contextmanager
    def _setting_up(self, role: Role, action: str) -> Iterator[nidaqmx.Task]:
        """Give a new task, which is cleared if its set-up fails."""
        driver = self._reach()
        try:
            with driver_errors(action):
                task = driver.new_task(role)
                try:
                    yield task
                except BaseException:
                    discard(task)
                    raise
        except DeviceError as error:
            if driver_code(error) in UNKNOWN_NAME_CODES:
                raise self._unknown_name(error, role, driver) from error.__cause__
            raise
        self._roles_seen_working.add(role)

    def _unknown_name(self, error: DeviceError, role: Role, driver: Driver) -> DeviceError:
        modules = driver.modules()
        # A name that has worked is not misspelt, and a chassis may still be starting.
        may_return = role in self._roles_seen_working or not modules
        return DeviceError(
            f"{error} Found: {'; '.join(map(str, modules)) or 'no modules'}.",
            Recovery.RECONNECT if may_return else Recovery.STOP,
        )
