import pytest

from guardband_client import GuardbandError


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
