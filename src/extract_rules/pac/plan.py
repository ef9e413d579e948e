"""What is asked of TrePAC, and which requests make no sense together."""

from dataclasses import dataclass

from extract_rules.errors import InputError
from extract_rules.pac import bounds
from extract_rules.pac.growth import Growth

DEFAULT_MAX_QUERIES = 100_000
DEFAULT_SIZE_LIMIT = 1000
MOST_DRAWS = 5_000_000
_MOST_RUNS = 1000


@dataclass(frozen=True, kw_only=True)
class Plan:
    """One field for each of the flags that shape a surrogate. An instance is always consistent."""

    epsilon: float = bounds.DEFAULT_EPSILON
    delta: float = bounds.DEFAULT_DELTA
    size_limit: int | None = None
    max_errors: int | None = None
    samples: int | None = None
    bound: bounds.Bound = "exact"
    growth: Growth = "breadth-first"
    runs: int = 1
    exhaustive: bool = False
    max_queries: int = DEFAULT_MAX_QUERIES
    seed: int = 0

    def __post_init__(self) -> None:
        bounds.check_probability("--epsilon", self.epsilon)
        bounds.check_probability("--delta", self.delta)
        bounds.check_count("--runs", self.runs, 1, _MOST_RUNS)
        bounds.check_count("--max-queries", self.max_queries, 2, MOST_DRAWS)
        bounds.check_count("--seed", self.seed, 0, 2**64)
        for flag, value, least in (
            ("--size-limit", self.size_limit, 0),
            ("--max-errors", self.max_errors, 0),
            ("--samples", self.samples, 1),
        ):
            if value is not None:
                bounds.check_count(flag, value, least, MOST_DRAWS)
        bounds.check_choice("--bound", self.bound, bounds.Bound)
        bounds.check_choice("--growth", self.growth, Growth)
        self._check_combinations()

    @property
    def has_fixed_sizes(self) -> bool:
        """Whether this is the published algorithm, with n, k and m settled before sampling."""
        return self.max_errors is not None or self.samples is not None or self.bound == "paper"

    def _check_combinations(self) -> None:
        if self.exhaustive and (self.has_fixed_sizes or self.runs > 1):
            raise InputError(
                "--exhaustive draws no sample: leave out --max-errors, --samples, --bound, --runs"
            )
        if self.has_fixed_sizes and self.size_limit is None:
            raise InputError("--max-errors, --samples and --bound paper need a --size-limit")
        if self.samples is not None and self.bound == "paper":
            raise InputError("--samples and --bound paper both set the sample's size: give one")
