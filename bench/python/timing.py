import statistics
import time
from collections.abc import Callable, Mapping

Run = Callable[[], object]


def race(
    runs: Mapping[str, Run], rounds: int, calls: int = 1, wait: Run = lambda: None
) -> dict[str, float]:
    """The median seconds of a call. The contenders take turns, and each turn starts with a call
    that is not timed, during which the threads of the one before stop spinning."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            run()
            wait()
            start = time.perf_counter()
            for _ in range(calls):
                run()
            times[name].append((time.perf_counter() - start) / calls)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def report(case: str, seconds: Mapping[str, float], unit: str) -> None:
    """The first is gemmex's, and the others come with how many times as long they take."""
    per_second = {"ms": 1e3, "us": 1e6}[unit]
    (own_name, own), *peers = seconds.items()
    cells = [f"{name} {t * per_second:.2f} ({t / own:.2f}x)" for name, t in peers]
    print(f"{case:<32} {unit}: {own_name} {own * per_second:.2f}", *cells, sep="  ", flush=True)
