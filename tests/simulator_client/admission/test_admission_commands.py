import pytest

from guardband_client import GuardbandError
from simulator_client.admission.cell import paper_cell
from simulator_client.admission.traffic import Traffic


def test_paper_gives_simulated_and_analytical_curves(simulate):
    rows = simulate("paper", "--decisions 60 --runs 2", "paper_by_handoff_rate")
    costs = {(row["handoff_rate"], row["policy"], row["method"]): row["cost"] for row in rows}
    assert len(costs) == 8 * 6
    assert float(costs["3", "optimal guard", "analytical"]) == pytest.approx(0.132227, abs=1e-6)


def test_admission_compares_policies_on_several_classes(simulate):
    classes = "--class new --class handoff,max_blocking=0.1 --class video,units=4,holding=3"
    rows = simulate("admission", f"{classes} --hours 0.5 --runs 2 --load daily")
    assert [row["policy"] for row in rows] == ["complete sharing", "best fixed", "fitted", "imaq"]
    assert float(rows[0]["ratio"]) >= float(rows[1]["ratio"]) == 1
    assert "video_blocking" in rows[0]


def test_admission_prices_a_log(simulate, tmp_path):
    (tmp_path / "log.csv").write_text("start,class,duration\n0,new,60\n10,handoff,5\n")
    rows = simulate("admission", f"--capacity 1 --calls {tmp_path}/log.csv")
    assert [float(row["cost"]) for row in rows[:2]] == [10 / 2, 1 / 2]


@pytest.fixture
def records(tmp_path):
    """Three hours of the paper's cell, with its handoffs dialled as emergency calls."""
    calls = Traffic().calls(paper_cell(), 3, seed=1)
    rows = (f"{at:.1f},{held:.1f},{('2025550142', '112')[urgent]}" for at, urgent, held in calls)
    (tmp_path / "records.csv").write_text("\n".join(["start,duration,dst", *rows]))
    return f"--calls {tmp_path}/records.csv --number emergency=112 --algorithm fitted"


def test_a_log_is_planned_for_as_a_whole_and_for_its_busy_hour(simulate, records, tmp_path):
    classes = "--class new,max_blocking=0.1 --class emergency,weight=10,max_blocking=0.01"
    rows = simulate("admission", f"{records} {classes} --load-factor 2", "planning")
    least = {
        row["traffic"]: int(row["capacity"]) for row in rows[::-1] if row["meets_caps"] != "false"
    }
    assert 36 <= least["whole log"] <= least["busy hour"] <= 44


def test_a_log_teaches_a_live_cell_and_stays_out_of_its_counts(simulate, records, client, name):
    client.put_cell(name, capacity=20, classes={"new": {}, "emergency": {"weight": 100}})
    simulate("admission", f"{records} --teach {name}")
    status = client.get("cells", name)
    assert 12 <= status["threshold"] <= 16 and status["decisions"] == 0
    assert status["holding_seconds"] == pytest.approx({"new": 120, "emergency": 120}, rel=0.2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--class video,size=4", "'size' is none of"),
        ("--class video,rate=nan", "rate"),
        ("--class a --class A", "same name"),
        ("--class a --reporting feedback", "new and handoff"),
        ("--capacity 500 --algorithm imaq", "imaq takes at most 200"),
        ("--trunk gw", "go with --calls"),
    ],
)
def test_bad_options_name_their_cause(simulate, options, cause):
    with pytest.raises(GuardbandError, match=cause):
        simulate("admission", f"{options}")
