"""Timing of a call, alone or against a baseline. Each bench_*.py here has a `main()` that uses this module."""

import subprocess
import sys
import timeit


def measure_best_times(*calls, rounds=5):
    """Return the minimum seconds per call for each of `calls`. They are interleaved, so load affects them equally."""
    timers = [timeit.Timer(call) for call in calls]
    for timer in timers:
        timer.timeit(1)  # Warm up
    repeats = [max(1, int(0.02 / timer.timeit(1))) for timer in timers]
    times = [[timer.timeit(n) / n for timer, n in zip(timers, repeats, strict=True)] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def format_duration(seconds):
    """Return `seconds` as fixed-width text in s, ms or us."""
    if seconds >= 1:
        return f"{seconds:7.1f} s "
    if seconds >= 1e-3:
        return f"{seconds * 1e3:7.1f} ms"
    return f"{seconds * 1e6:7.1f} us"


def print_timing(label, call, rounds=3):
    """Print `label` and the best time of `call` over `rounds` rounds."""
    print(f"{label:64}{format_duration(*measure_best_times(call, rounds=rounds))}", flush=True)


def print_comparison(label, call, baseline, target=None, rounds=5):
    """Print the times of `call` and `baseline`, and whether the speed-up meets `target`.

    A `target` of 2 means twice as fast; 1/3 means at most three times the baseline's time.
    """
    call_time, baseline_time = measure_best_times(call, baseline, rounds=rounds)
    speed_up = baseline_time / call_time
    verdict = f"target {format_speed_up(target)}: {'met' if speed_up >= target else 'MISSED'}" if target else ""
    times = f"{format_duration(call_time)} against {format_duration(baseline_time)}"
    print(f"{label:64}{times}  {format_speed_up(speed_up):17}{verdict}", flush=True)


def format_speed_up(speed_up):
    """Return the ratio `speed_up` as "2.0x faster" or, below 1, as "2.0x the time"."""
    return f"{speed_up:.1f}x faster" if speed_up >= 1 else f"{1 / speed_up:.1f}x the time"


def create_python_call(*arguments):
    """Return a function that runs a Python subprocess with the command-line `arguments`."""
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
