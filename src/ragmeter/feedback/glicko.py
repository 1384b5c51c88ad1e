"""Glicko-2 ratings, after Glickman's "Example of the Glicko-2 system"."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from math import exp, hypot, log, pi, sqrt, tanh
from typing import NamedTuple

# Who played, against whom, and the score: 1, 0.5 or 0. The opponent None is PAR.
Pairing = tuple[str, str | None, float]

_SCALE = 400 / log(10)
_TAU = 0.5
_TOLERANCE = 1e-6
# Ours, not the paper's: many games that contradict a confident start would make the method diverge.
_MAX_STEP = 1000.0
_MAX_VOLATILITY = 1.0
_FIRST_PERIOD_GAMES = 3
_PERIOD_GROWTH = 0.25


class Rating(NamedTuple):
    rating: float = 1500.0
    deviation: float = 350.0
    volatility: float = 0.06


# The opponent in a thumb's game: a system that gets as many thumbs up as down. It never moves.
PAR = Rating(deviation=0.0)


class Game(NamedTuple):
    """`times` games against one opponent, each with this score."""

    opponent: Rating
    score: float
    times: float = 1.0


def rate_all(results: Mapping[Pairing, int], start: Mapping[str, Rating]) -> dict[str, Rating]:
    """Rate players whose strength is fixed, so that the order of their games means nothing.

    One period for everything would take a single step from the starting ratings, and miss by
    hundreds of points. Many equal ones would forget all but the last games. So each period gets
    the same mix of results, and the periods grow as the ratings settle.
    """
    played: dict[str, list[tuple[str | None, float, int]]] = defaultdict(list)
    games: Counter[str] = Counter()
    for (player, opponent, score), times in sorted(results.items(), key=str):
        for one, other, points in ((player, opponent, score), (opponent, player, 1 - score)):
            if one is not None:
                played[one].append((other, points, times))
                games[one] += times
    ratings = dict.fromkeys(played, Rating()) | dict(start)
    for share in _period_shares(max(games.values(), default=0)):
        before: dict[str | None, Rating] = dict([*ratings.items(), (None, PAR)])
        for player, record in played.items():
            period = (Game(before[other], score, times * share) for other, score, times in record)
            ratings[player] = rate(before[player], period)
    return ratings


def _period_shares(most_games: int) -> Iterator[float]:
    done = 0.0
    while done < most_games:
        size = min(max(_FIRST_PERIOD_GAMES, done * _PERIOD_GROWTH), most_games - done)
        yield size / most_games
        done += size


def rate(player: Rating, games: Iterable[Game]) -> Rating:
    """Return a player's rating after one period."""
    phi = player.deviation / _SCALE
    information = surprise = 0.0
    for opponent, score, times in games:
        impact = 1 / sqrt(1 + 3 * (opponent.deviation / _SCALE / pi) ** 2)
        expected = (1 + tanh(impact * (player.rating - opponent.rating) / _SCALE / 2)) / 2
        information += times * impact**2 * expected * (1 - expected)
        surprise += times * impact * (score - expected)
    volatility = player.volatility
    if information:
        volatility = _volatility(volatility, phi, 1 / information, surprise / information)
        volatility = min(volatility, _MAX_VOLATILITY)
    phi = 1 / sqrt(1 / hypot(phi, volatility) ** 2 + information)
    step = min(max(_SCALE * phi**2 * surprise, -_MAX_STEP), _MAX_STEP)
    return Rating(player.rating + step, _SCALE * phi, volatility)


def _volatility(sigma: float, phi: float, variance: float, delta: float) -> float:
    """Solve the paper's step 5 for the logarithm of sigma squared, by the Illinois method."""
    start, spread = log(sigma**2), phi**2 + variance

    def excess(x: float) -> float:
        pull = exp(x) * (delta**2 - spread - exp(x)) / (2 * (spread + exp(x)) ** 2)
        return pull - (x - start) / _TAU**2

    if delta**2 > spread:
        b = log(delta**2 - spread)
    else:
        b = start - _TAU
        while excess(b) < 0:
            b -= _TAU
    a, at_a, at_b = start, excess(start), excess(b)
    while abs(b - a) > _TOLERANCE:
        c = a + (a - b) * at_a / (at_b - at_a)
        at_c = excess(c)
        a, at_a = (b, at_b) if at_c * at_b <= 0 else (a, at_a / 2)
        b, at_b = c, at_c
    return exp(a / 2)
