"""Tables as people save and type them give the same values, or a message that names the cause."""

import numpy as np
import openpyxl
import pytest

from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.text import open_lines
from boltwatch.records.errors import BadInputError

CLEAN = "time [s],base [g],tip [mm/s]\n0.0,0.125,1234.5\n0.001,-0.25,2.5\n0.002,0.5,3.125\n"
EXPECTED = [np.array([0.125, -0.25, 0.5]) * 9.80665, [1.2345, 0.0025, 0.003125]]
HEADER, *ROWS = CLEAN.splitlines()
BODY = "\n".join(ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAME_AS_CLEAN = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "comma and space": CLEAN.replace(",", ", "),
    "spaces and decimal commas": EUROPEAN.replace(";", "  "),
    "ruled": f"{HEADER}\n---,---,---\n{BODY}",
    "a clock for each": "t [s],base [g],t [s],tip [mm/s]\n"
    + "\n".join(f"{t},{a},{t},{b}" for t, a, b in (row.split(",") for row in ROWS)),
    "decimal comma": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\N{NO-BREAK SPACE}234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal commas": '"' + EUROPEAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "title": f"Rig A, June\n\n{CLEAN}",
    "export details": f"Time,12:00:01\nFile,run.csv\nChannels,2\n\n{CLEAN}",
    "group names": f"Clock,Sensors,Sensors\n{CLEAN}",
    "separator line": f"sep=;\n{EUROPEAN}",
    "units row": f"time,base,tip\ns,g,mm/s\n{BODY}",
    "details below": "time,base,tip\ns,g,mm/s\nT0 =1.2.2020,T0 =1.2.2020,T0 =1.2.2020\n"
    f"dt =1 ms,dt =1 ms,dt =1 ms\n0,40123,40124\n-,fg = 200 Hz,fg = 200 Hz\n\n{BODY}",
    "labelled details": f"time [s],base,tip\nRange,10,10\nUnit,g,mm/s\nSensor,A1,A2\n{BODY}",
    "details and no units": f"{HEADER}\nclock,left,right\n{BODY}",
    "step below": "base,tip\ng,mm/s\ndt =1 ms,dt =1 ms\n0.125,1234.5\n-0.25,2.5\n0.5,3.125",
    "round brackets": CLEAN.replace("[", "(").replace("]", ")"),
    "commented header": f"# {CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "text column": f"{HEADER},note\n" + "\n".join(f'{row},"ok, really"' for row in ROWS),
    "totals": f"{CLEAN}Total,0.375,1240.125\n",
    "footer": f"{CLEAN}End of data\n",
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "accountant's minus": CLEAN.replace("-0.25", "(0.25)"),
    "unit in a cell": CLEAN.replace("2.5", "0.0025 m/s"),
    "milliseconds": "time [ms],base [g],tip [mm/s]\n0,0.125,1234.5\n1,-0.25,2.5\n2,0.5,3.125",
    "clock times": CLEAN.replace("\n0.", "\n14:05:09.").replace("time [s]", "timestamp"),
    "rate after its unit": "Sample rate (Hz),1000\nbase [g],tip [mm/s]\n0.125,1234.5\n-0.25,2.5\n"
    "0.5,3.125",
    "rate above": "Sample rate: 1 kHz\nbase [g],tip [mm/s]\n0.125,1234.5\n-0.25,2.5\n0.5,3.125",
}


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", **options):
        path = tmp_path / "run.csv"
        path.write_bytes(content.encode(encoding))
        return read_record(path, ReadOptions(**options))

    return read


def assert_clean(record):
    assert [(c.name, c.unit) for c in record.channels] == [("base", "m/s2"), ("tip", "m/s")]
    assert record.sample_rate_hz == 1000
    np.testing.assert_allclose(record.samples, EXPECTED, rtol=1e-6)


@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_a_variant_reads_as_the_clean_table(read, variant):
    assert_clean(read(SAME_AS_CLEAN[variant]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_saved_on_windows_keeps_its_units(read, encoding):
    record = read("time [µs],Fuß [m/s²]\r\n0,1.5\r\n1000,2.5\r\n2000,1.0\r\n", encoding)

    assert (record.channels[0].name, record.channels[0].unit) == ("Fuß", "m/s2")
    assert record.sample_rate_hz == 1000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("symbol", "µ²°")
@pytest.mark.parametrize("before", [0, 2**16 - 2, 2**20])
@pytest.mark.parametrize("padding", ["", "\0" * 4096], ids=["whole", "padded"])
def test_a_lone_symbol_is_read_wherever_it_comes(tmp_path, encoding, symbol, before, padding):
    content = ("0.125,1\n" * 2**17)[:before] + f"\n{symbol}\n{padding}"
    path = tmp_path / "run.csv"
    path.write_bytes(content.encode(encoding))

    with open_lines(path) as lines:
        assert list(lines) == content.split("\n")


def test_what_is_not_text_is_refused_as_such(read):
    with pytest.raises(BadInputError, match="this format is not read: export it as UFF, MAT"):
        read("\x7fELF\x02\x01\x01" + "\0\0\0\x03\xe8" * 100, "latin-1")


def test_a_workbook_reads_as_the_clean_table(tmp_path):
    workbook = openpyxl.Workbook()
    for note in (["Cover sheet"], ["Rig", 2], ["Operator", "night shift"]):
        workbook.active.append(note)
    sheet = workbook.create_sheet()
    for row in [["Rig A"], [], HEADER.split(","), *([*map(float, r.split(","))] for r in ROWS)]:
        sheet.append(row)
    workbook.save(tmp_path / "run.xlsx")

    assert_clean(read_record(tmp_path / "run.xlsx"))

    sheet["XFD1000000"] = "stray"
    workbook.save(tmp_path / "run.xlsx")
    with pytest.raises(BadInputError, match="reaches to the cell XFD1000000"):
        read_record(tmp_path / "run.xlsx")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("mass loss [%]\tindex one\n1.5\t2\n0\t1", ["mass loss", "index one"]),
        ("time [s],80 mm,160 mm\n0,1.5,2\n0.1,0,1", ["80 mm", "160 mm"]),
        ("time [s],x=1,x=2\n0,1.5,2\n0.1,0,1", ["x=1", "x=2"]),
        ("time [s],acc [g],acc [g]\n0,1.5,2\n0.1,0,1", ["acc 0", "acc 1"]),
        ("time [s],rig.base,rig.tip\n0,1.5,2\n0.1,0,1", ["rig.base", "rig.tip"]),
    ],
)
def test_odd_names_are_still_names(read, content, names):
    record = read(content, sample_rate_hz=10)

    assert [channel.name for channel in record.channels] == names
    assert record.samples.shape == (2, 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (HEADER, "a header but no rows"),
        (CLEAN.replace("2.5", "about 2.5"), "line 3, column 'tip': 'about 2.5' is not a number"),
        (CLEAN.replace("0.0,", "about 0.0,"), "line 2, column 'time'"),
        (CLEAN.replace("0.0,", "#VALUE!,"), "line 2, column 'time'"),
        (CLEAN.replace("2.5", "#DIV/0!"), "line 3, column 'tip'"),
        (CLEAN.replace("2.5", "2,5"), "line 3 has more cells"),
        (EUROPEAN.replace("1234,5", "1.234"), "'1.234' could have decimals or thousands"),
        (CLEAN.replace("2.5", '"2.5'), "line 3 opens a quote"),
        (CLEAN.removesuffix(",3.125\n"), "cut off"),
        (CLEAN.replace("time [s]", "time"), '--unit "time=s"'),
        ("base [g],tip [g]\n1,2\n0,1\n", "--sample-rate-hz"),
        (f"fs = 2000 Hz\n{CLEAN}", "header contradicts its data"),
        ("a," * 2000 + "\n" + "1," * 2000, "the limit is 1,024"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_file_and_the_cause(read, content, cause):
    with pytest.raises(BadInputError, match=r"run\.csv: ") as refusal:
        read(content)

    assert cause in str(refusal.value)


def test_options_supply_what_the_table_lacks(read):
    assert_clean(read(f"time,base,tip\n{BODY}", units={"Time": "s", "base": "g", "tip": "mm/s"}))
    assert read("a,b\n1,2\n0,1\n", sample_rate_hz=50).sample_rate_hz == 50
    assert [c.name for c in read(CLEAN, channels=["TIP", "0"]).channels] == ["tip", "base"]
    with pytest.raises(BadInputError, match="no channel 'top'; the channels are 0: base, 1: tip"):
        read(CLEAN, channels=["top"])
    with pytest.raises(BadInputError, match="sampled at 1000 Hz, but --sample-rate-hz says 50"):
        read(CLEAN, sample_rate_hz=50)


def test_counters_and_temperatures_are_not_taken_for_the_reference(read):
    rows = "".join(f"{n},{20 + n % 2},{n / 100},{n % 3},{n % 5}\n" for n in range(100))

    record = read(f",room [degC],time [s],base [g],tip [g]\n{rows}")

    assert [channel.name for channel in record.channels] == ["base", "tip"]


def test_timestamps_run_on_past_midnight(read):
    stamps = np.datetime64("2025-06-30T23:59:59.500") + np.arange(1000) * np.timedelta64(2, "ms")
    rows = "".join(f"{stamp}Z,{n % 3}\n" for n, stamp in enumerate(stamps))

    assert read(f"time,tip [g]\n{rows}").sample_rate_hz == 500


def test_a_table_without_a_header_does_not_lose_its_first_row(read):
    record = read("1.5,2\n0,1\n4,0\n", sample_rate_hz=10)

    assert record.samples.tolist() == [[1.5, 0, 4], [2, 1, 0]]


def test_one_column_with_decimal_commas_is_not_two(read):
    assert read("tip [m/s]\n1,5\n0,25\n4,5\n", sample_rate_hz=10).samples.tolist() == [
        [1.5, 0.25, 4.5]
    ]


def test_a_long_table_is_the_same_across_blocks_and_an_empty_cell_stays_in_place(read):
    values = np.random.default_rng(0).integers(-999, 999, 25_000).astype(float)
    rows = [f"{n},{value},1" for n, value in enumerate(values)]
    rows[20_000], values[20_000] = "20000,,1", np.nan

    record = read("time [ms],a,b\r\n" + "\r\n".join(rows))

    np.testing.assert_array_equal(record.samples[0], values)


RESPONSE = np.array([10j, -1, 0.1])
RESPONSES = {
    "decibels": "frequency [Hz],magnitude [dB],phase [deg]\n1,20,90\n2,0,180\n3,-20,0",
    "reversed": "PHASE [DEG],MAGNITUDE [DB],FREQUENCY [HZ]\n90,20,1\n180,0,2\n0,-20,3",
    "falling": "frequency [Hz],magnitude [dB],phase [deg]\n3,-20,0\n2,0,180\n1,20,90",
    "suffixes": "freq_hz,mag_db,phase_deg,coherence\n1,20,90,1\n2,0,180,1\n3,-20,0,1",
    "parts": "frequency [kHz],real,imag\n0.001,0,10\n0.002,-1,0\n0.003,0.1,0",
    "linear": "f [Hz],H [mm/N],angle [rad]\n1,1e4,1.5707963\n2,1e3,3.1415927\n3,100,0",
    "reference": "f [Hz],H [dB re 1 mm/N],phase [deg]\n1,80,90\n2,60,180\n3,40,0",
}


@pytest.mark.parametrize("variant", RESPONSES)
def test_a_frequency_response_is_put_together_from_its_columns(read, variant):
    record = read(RESPONSES[variant])

    np.testing.assert_allclose(record.frequencies_hz, [1, 2, 3])
    np.testing.assert_allclose(record.values, [RESPONSE], atol=1e-6)


def test_each_response_gets_its_own_phase(read):
    record = read(
        "frequency [Hz],tip magnitude,mid magnitude,mid phase [deg],tip phase [deg]\n"
        "1,2,3,90,180\n2,2,3,90,180"
    )

    assert [channel.name for channel in record.channels] == ["tip", "mid"]
    np.testing.assert_allclose(record.values[:, 0], [-2, 3j], atol=1e-12)


@pytest.mark.parametrize(
    ("header", "option"),
    [
        ("frequency,magnitude [dB],phase [deg]", "frequency=Hz"),
        ("frequency [Hz],magnitude,phase [deg]", "magnitude=dB"),
        ("frequency [Hz],magnitude [dB],phase", "phase=deg"),
    ],
)
def test_the_unit_of_a_response_is_never_guessed(read, header, option):
    with pytest.raises(BadInputError, match=option):
        read(f"{header}\n1,20,90\n2,0,180\n3,-20,0")


def test_tracked_points_are_read_in_metres_in_any_column_order(read):
    record = read("picture,Y1 [mm],x1 [mm],y0 [mm],x0 [um]\n1,4,3,2,1000\n2,8,7,6,5000")

    np.testing.assert_allclose(record.positions_m * 1e3, [[[1, 2], [3, 4]], [[5, 6], [7, 8]]])
