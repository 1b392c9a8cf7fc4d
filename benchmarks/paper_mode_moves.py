"""Whether exact moves between modes make unrestricted chains of the paper's model mix on real answers.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/paper_mode_moves.py

A move swaps two topics' coordinates for a block of words, and moves the matching part of their shares. It is its own
inverse and keeps volume, so Metropolis's rule makes it exact. A block is a word with its closest companions, or the
words of one answer.
"""

import numpy as np
from against_stan import PRIORS, TOPICS, matched, real_case
from arviz_stats.base import array_stats
from scipy.special import softmax

from surveytopics.models.hmc.chain import Chain, Target, disperse
from surveytopics.models.hmc.density import TAIL
from surveytopics.models.mixture.kernel import expect
from surveytopics.models.mixture.mode_search import search_modes
from surveytopics.models.mixture.patterns import Patterns, merge_identical
from surveytopics.models.vocabulary import MOST_WORDS, choose_terms, term_counts

CHAINS, DRAWS, MOVES, COMPANIONS = 4, 500, 20, 3


def blocks_of(patterns: Patterns) -> list[list[np.ndarray]]:
    used = patterns.counts.sign().toarray()
    together = (used.T * patterns.weights) @ used
    closeness = together / np.sqrt(np.outer(together.diagonal(), together.diagonal()))
    themes = list(np.argsort(-closeness, axis=1)[:, : 1 + COMPANIONS])
    heaviest = np.argsort(-patterns.weights * used.sum(axis=1) * (used.sum(axis=1) > 4))[:200]
    is_uncommon = together.diagonal() < 50
    return [themes, [block for row in used[heaviest] if len(block := np.flatnonzero(row * is_uncommon))]]


def swap_blocks(chain: Chain, patterns: Patterns, blocks: list[list[np.ndarray]], rng: np.random.Generator) -> float:
    """Gives the share of the answers that the accepted moves carried to other topics."""
    x, effects, shapes = chain.state.point.words, chain.state.point.effects[0, :TOPICS], chain._metric.shapes[:TOPICS]
    u = x[:, :TOPICS] + np.sqrt(1 + x[:, :TOPICS] ** 2)
    gammas, shares, carried = (u / 4) ** 2 * np.exp(-TAIL / (PRIORS.eta * u)), softmax(effects), 0.0
    share_of_token = 1 / (patterns.weights @ patterns.counts).sum()

    def log_density(gammas: np.ndarray, shares: np.ndarray) -> float:
        """Without the terms that a swap leaves as they are. The shares' prior is flat."""
        sums = gammas.sum(axis=0)
        fit = expect(patterns.counts, patterns.weights, (gammas / sums).T, shares[None], by_answer=False)
        return fit.log_likelihood + (shapes - len(gammas) * PRIORS.eta) @ np.log(sums) - sums.sum()

    value = log_density(gammas, shares)
    for move in range(MOVES):
        block, pair = blocks[move % 2][rng.integers(len(blocks[move % 2]))], rng.choice(TOPICS, 2, replace=False)
        here, there = np.ix_(block, pair), np.ix_(block, pair[::-1])
        new_gammas, new_shares = gammas.copy(), shares.copy()
        new_gammas[here] = gammas[there]
        change = share_of_token * (gammas[there] - gammas[here]).sum(axis=0)
        new_shares[pair] += change
        if new_shares.min() > 0 and np.log(rng.random()) < (new := log_density(new_gammas, new_shares)) - value:
            gammas, shares, value, x[here] = new_gammas, new_shares, new, x[there]
            carried += abs(change[0])
    effects[:] = np.log(shares)
    return carried


def main() -> None:
    case = real_case("anes2024_problem.csv")
    patterns = merge_identical(term_counts(case.counts, choose_terms(case.counts, MOST_WORDS)), case.weights)
    problem, blocks = Target(patterns, None, PRIORS), blocks_of(patterns)
    mode = search_modes(patterns, TOPICS, eta=PRIORS.eta, seed=1).best
    for with_moves in (False, True):
        rng, draws, carried = np.random.default_rng(1), [], []
        for _ in range(CHAINS):
            chain = Chain(problem, disperse(problem, mode, rng), rng)
            chain.warm_up(150, 0.9, 8)
            for _ in range(DRAWS):
                carried.append(swap_blocks(chain, patterns, blocks, rng) if with_moves else 0.0)
                draws.append(chain.draw(1))
        shares = np.array([draw.shares[0] for draw in draws]).reshape(CHAINS, DRAWS, TOPICS)
        words = np.array([draw.phi[0] for draw in draws]).reshape(CHAINS, DRAWS, TOPICS, -1)
        shares, axes = matched(shares, words, {}).shares, {"chain_axis": 0, "draw_axis": 1}
        print(
            f"{'With' if with_moves else 'Without'} moves: R-hat {array_stats.rhat(shares, **axes).max():.2f}, "
            f"ESS {array_stats.ess(shares, **axes).min():.0f}; answers carried in a draw: {np.mean(carried):.3%}"
        )


if __name__ == "__main__":
    main()
