"""The parts of Sprag's benchmarks. `benches/run.py` is the entry."""
