"""The messages that the first release left unsent go out."""

import shutil
from contextlib import closing

from tests.formats.frozen import VERSION_1
from tests.formats.test_store import load_version_1
from tests.service.bench import Bench
from tests.service.delivery.mocks import Mock, delivery_alarm, log_of, send_due


def test_pending_messages_carry_on_and_a_failed_one_can_be_replayed(database_url, tmp_path):
    file = shutil.copy(VERSION_1 / "store" / "boltwatch.db", tmp_path)
    if database_url:
        load_version_1(file, database_url)
    config = {"rigs": [{"name": "rows"}, {"name": "shaker"}]}
    with (
        Mock() as mock,
        closing(Bench(tmp_path, database_url, targets=[mock.target()], **config)) as bench,
    ):
        pending = [one["message_id"] for one in log_of(bench, status="pending")]
        [failed] = log_of(bench, status="failed")
        send_due(bench)
        assert mock.ids()[:5] == pending[:5]
        assert delivery_alarm(bench)

        bench.post("/api/v1/targets/hook/replay")
        send_due(bench)
        assert failed["message_id"] in mock.ids()
        assert delivery_alarm(bench) is None
