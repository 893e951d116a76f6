"""What the solvers share when they list every optimum."""

from collections import deque
from collections.abc import Iterable, Iterator

from padicfit.solver.problem import InfinitelyManyError as InfinitelyManyError


def residue_class(
    start: Iterable[int], directions: Iterable[Iterable[int]], modulus: int
) -> Iterator[tuple[int, ...]]:
    """Lazily yield ``start`` plus each combination of the directions, modulo a number, once."""
    moves = {tuple(x % modulus for x in direction) for direction in directions}
    queue = deque([tuple(x % modulus for x in start)])
    seen = set(queue)
    while queue:
        yield (point := queue.popleft())
        for move in sorted(moves):
            neighbour = tuple((x + y) % modulus for x, y in zip(point, move, strict=True))
            if neighbour not in seen:
                seen.add(neighbour)
                queue.append(neighbour)
