from html import escape

from tests.service.bench import RIG
from tests.service.report.test_report import BENCH, text_of

RUDE = '<script>alert("x")</script> {{ 7 * 7 }} </td>'


def test_inspections_are_listed_and_followed_up_and_users_text_stays_text(make_terminal, tmp_path):
    site = dict.fromkeys(("description", "location", "asset_id", "instructions"), RUDE)
    run = make_terminal(rigs=[BENCH | site, {"name": "<img src=x>"}])
    bench = run.bench.commission()
    bench.upload(8, looseness=1)
    bench.post(f"{RIG}/inspections", found="loose", note=RUDE)
    bench.post(f"{RIG}/events", kind="retightening", torque_nm=0.8)
    bench.post("/api/v1/rigs/<img src=x>/inspections", found="loose")

    out = tmp_path / "report.html"
    run("report", "last", 7, "days", "--zone", "Asia/Kathmandu", "--out", out)
    page = out.read_text(encoding="utf-8")
    assert "2026-02-23 00:00 to 2026-03-01 17:46" in page and "UTC+05:45" in page
    assert "<script" not in page and "<img" not in page
    assert page.count(escape(RUDE).replace("&quot;", "&#34;")) >= 5
    text = text_of(bench, "today")
    assert text.count("no retightening was recorded") == 1
    assert "&lt;img src=x&gt; Found loose with no alarm" in text
    assert "Tight, with no alarm All 1 1 0 0 0" in text and "Retightening to 0.8 N m" in text
    assert "must end after it begins" in run("report", "today to yesterday", status=2)
    assert ".html" in run("report", "--out", tmp_path / "report.pdf", status=2)
