"""The multi-player learners against SMPyBandits' MCTopM: 9 channels, 3 players, 3,000 slots."""

from collections.abc import Iterator

from benchmarks.peers.regret import mc_top_m_regret
from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.channels.spectrum import Spectrum
from simulator_client.report import mean_and_margin


def figures(client: Client) -> Iterator[Figure]:
    spectrum = Spectrum()
    peer, peer_margin = mean_and_margin(mc_top_m_regret(spectrum))
    theirs = f"MCTopM's {peer:.0f} ± {peer_margin:.0f}"
    for algorithm, share in [("mc-top-n", 1.15), ("coordinated", 0.3)]:
        arms = spectrum.play(client, algorithm)
        regret, margin = mean_and_margin(spectrum.regret(arms))
        name = f"{algorithm}: regret {regret:.0f} ± {margin:.0f} over {theirs}"
        yield Figure(name, regret / peer, at_most=share)
        if algorithm == "coordinated":
            yield Figure("coordinated: collisions", spectrum.collisions(arms).sum(), at_most=0)
            gap = spectrum.unfairness(arms).max()
            yield Figure("coordinated: widest gap in delivery between players", gap, at_most=0.01)
    # The slide's line 2 has each player take its best index in every slot, as if it were alone.
    regret, margin = mean_and_margin(
        spectrum.regret(spectrum.play(client, "mc-top-n", params={"players": 1}))
    )
    yield Figure(
        "mc-top-n with the slide's line 2: regret", regret, at_least=10 * round(peer), margin=margin
    )
