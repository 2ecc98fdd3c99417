"""What every layer uses: errors, options, files, limits, seeds, intervals and workers."""
