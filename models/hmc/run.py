"""Several chains side by side, with their topics matched, which can run on without holding more draws."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np

from surveytopics.models.hmc.chain import BLOCK, Chain, SamplingProblem, Start
from surveytopics.models.hmc.transition import STATISTICS, Block
from surveytopics.models.mixture.matching import RunningMatch
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.models.parallel import local_cores

KEPT_WORD_PROBABILITIES = 60_000_000  # numbers of four bytes


class ChainRun:
    """`draws` has a leading axis of chains. Its phi is that of every `word_stride`-th draw only."""

    def __init__(self, problem: SamplingProblem, starts: Sequence[Start], settings: Sampling, seed: int) -> None:
        self.problem, self.thinning, self._settings = problem, 1, settings
        rngs = np.random.default_rng(seed).spawn(len(starts))
        self._chains = [Chain(problem, start, rng) for start, rng in zip(starts, rngs, strict=True)]
        self._matches, self._stopped, self._done = [RunningMatch() for _ in starts], Event(), 0
        chains, draws, empty = len(starts), settings.kept_draws, self._chains[0].draw(0)  # this loads the machine code
        self.word_stride = -(-chains * draws * starts[0].word_probabilities.size // KEPT_WORD_PROBABILITIES)
        lengths = -(-draws // self.word_stride), *[draws] * (len(empty) - 1)
        self._draws = Block(
            *(np.zeros((chains, n, *part.shape[1:]), part.dtype) for n, part in zip(lengths, empty, strict=True))
        )

    @property
    def transitions(self) -> int:
        """Of each chain, after warm-up."""
        return self.thinning * self._settings.kept_draws

    @property
    def draws(self) -> Block:
        across, orders = RunningMatch(), []
        for match in self._matches:
            orders.append(np.arange(self._draws.shares.shape[2]) if match.total is None else across.order(match.total))
        return self._relabelled(self._draws, np.array(orders)[:, None])

    def begin(self) -> None:
        settings = self._settings

        def work(chain: int) -> None:
            self._chains[chain].warm_up(settings.tune, settings.target_accept or 0.9, settings.max_depth or 8)
            self._fill(chain, 0)

        self._side_by_side(work)

    def double(self) -> None:
        """Run each chain for as long again, and keep every second draw."""
        divergences = self._draws.statistics[..., STATISTICS.index("divergences")]
        divergences[:, ::2] += divergences[:, 1::2]
        for part in self._draws:
            part[:, : -(-part.shape[1] // 2)] = part[:, ::2].copy()
        self.thinning *= 2
        self._side_by_side(lambda chain: self._fill(chain, self._settings.kept_draws // 2))

    def _side_by_side(self, work: Callable[[int], None]) -> None:
        with ThreadPoolExecutor(self._settings.cores or local_cores()) as pool:
            try:
                list(pool.map(work, range(len(self._chains))))
            except BaseException:
                self._stopped.set()  # so that an interrupt need not wait for the chains
                raise

    def _fill(self, chain: int, first: int) -> None:
        draws, size, stride = self._settings.kept_draws, -(-BLOCK // self.thinning), self.word_stride
        for begin in range(first, draws, size):
            if self._stopped.is_set():
                return
            block = self._chains[chain].draw(min(size, draws - begin), self.thinning)
            if self.problem.allowed is None:  # a restriction pins the labels
                joint = block.phi * block.shares[..., None].astype(np.float32)
                block = self._relabelled(block, self._matches[chain].orders(joint))
            phi = block.phi[-begin % stride :: stride]
            self._draws.phi[chain, -(-begin // stride) :][: len(phi)] = phi
            for part, drawn in zip(self._draws[1:], block[1:], strict=True):
                part[chain, begin : begin + size] = drawn
            self._done += len(block.shares) * self.thinning
            if self._settings.progress is not None:
                self._settings.progress(self._done, len(self._chains) * self.transitions)

    def _relabelled(self, draws: Block, orders: np.ndarray) -> Block:
        """`orders` has the draws' leading axes, and then one of topics."""
        if (orders == np.arange(orders.shape[-1])).all():
            return draws
        return Block(
            np.take_along_axis(draws.phi, orders[..., None], -2),
            np.take_along_axis(draws.shares, orders, -1),
            np.take_along_axis(draws.effects, orders[..., None, :], -1),
            np.take_along_axis(draws.variances, orders[..., None, :], -1),
            draws.statistics,
        )
