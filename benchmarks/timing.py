"""How the benchmarks measure and print."""

import time

from rich.console import Console
from rich.table import Table


def best_times(*contenders, rounds=7):
    """Each contender's least seconds. They take turns, so that a busy moment hits all alike."""
    best = [float("inf")] * len(contenders)
    for _ in range(rounds):
        for index, contender in enumerate(contenders):
            start = time.perf_counter()
            contender()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def print_table(columns, rows):
    table = Table(*columns, box=None)
    for row in rows:
        table.add_row(*map(str, row))
    Console(width=140, markup=False).print(table)
