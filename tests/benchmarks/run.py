"""Run every benchmark: `python tests/benchmarks/run.py`. Arguments such as `bounds` select bench_*.py files."""

import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        topic = path.stem.removeprefix("bench_")
        if len(sys.argv) == 1 or topic in sys.argv[1:]:
            print(f"\n== {topic}", flush=True)
            import_module(path.stem).main()
