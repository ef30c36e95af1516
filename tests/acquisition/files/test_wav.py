import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.records.errors import BadInputError

SAMPLES = np.array([[0.5, -0.25], [0.125, -1.0]] * 500)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32"])
def test_integers_of_any_width_have_the_same_scale_and_clip_at_it(tmp_path, subtype):
    soundfile.write(tmp_path / "run.wav", [*SAMPLES, [1, 1]], 25600, subtype)

    record = read_record(tmp_path / "run.wav")

    np.testing.assert_array_equal(record.samples[:, :-1], SAMPLES.T)
    assert record.samples[0, -1] == pytest.approx(record.channels[0].full_scale, rel=2e-7)


def test_floats_are_used_as_they_are_with_no_full_scale(tmp_path):
    wavfile.write(tmp_path / "run.wav", 25600, (SAMPLES * 400).astype(np.float32))

    record = read_record(tmp_path / "run.wav")

    np.testing.assert_array_equal(record.samples, SAMPLES.T * 400)
    assert (record.channels[0].unit, record.channels[0].full_scale) == (None, None)


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("kept", [20, 2000, -4])
def test_a_cut_file_is_named_as_truncated(tmp_path, container, kept):
    path = tmp_path / "run.wav"
    soundfile.write(path, SAMPLES, 25600, format=container)
    path.write_bytes(path.read_bytes()[:kept])

    with pytest.raises(BadInputError, match="truncated"):
        read_record(path)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(BadInputError, match=r"run\.wav: there is no such file"):
        read_record(tmp_path / "run.wav")
    with pytest.raises(BadInputError, match="it is a folder"):
        read_record(tmp_path)
