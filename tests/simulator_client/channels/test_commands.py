import pytest
from typer.testing import CliRunner

from guardband_client import Refused
from simulator_client.channels.lockstep import play
from simulator_client.channels.scenarios import fleet
from simulator_client.cli import commands


def test_channels_runs_a_scenario_and_a_trace(simulate, tmp_path):
    trace = tmp_path / "office.k7"
    rows = [f"2020-03-14 0{hour}:00,1,2,11,1" for hour in range(5)]
    trace.write_text("\n".join(['{"channels": [11, 12]}', "datetime,src,dst,channel,pdr", *rows]))
    options = f"--scenario fleet --devices 5 --trace {trace} --algorithm kl-ucb"
    synthetic, measured = simulate("channels", options)
    assert float(synthetic["delivery"]) > float(synthetic["blind_delivery"])
    assert (measured["scenario"], float(measured["regret"])) == ("office", pytest.approx(10))


def test_osa_shows_that_only_coordinated_players_never_collide(simulate):
    rows = simulate("osa", "--slots 60 --runs 3")
    assert [row["algorithm"] for row in rows if float(row["collisions"]) == 0] == ["coordinated"]


def test_tsch_shows_a_learner_beating_plain_hopping(simulate):
    learner, plain = simulate("tsch", "--offsets 8 --algorithm sts --devices 2")
    assert float(learner["delivery"]) > float(plain["delivery"]) + 0.1


def test_an_unknown_algorithm_is_refused_by_name(simulate):
    with pytest.raises(Refused, match="algorithm"):
        simulate("channels", "--algorithm thompson --algorithm tompson")


@pytest.mark.parametrize("options", ["--players 10", "--vacancy nan"])
def test_an_impossible_spectrum_is_refused(options):
    result = CliRunner().invoke(commands, ["osa", *options.split()])
    assert result.exit_code == 2
    assert "Invalid value" in result.output


def test_a_seed_fixes_a_run(client):
    first, second = (play(client, fleet(devices=3), "thompson", seed=5) for _ in range(2))
    assert (first == second).all()
