"""What every model stands on: settings, threads, errors, SIMD dispatch and the model file."""
