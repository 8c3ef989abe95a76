"""The parts of the benchmarks on labelled data: data sets, recorded replies and the libraries under test."""
