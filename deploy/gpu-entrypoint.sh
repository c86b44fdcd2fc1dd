#!/bin/sh
# Whoever picks the GPU image means to use a GPU, so nothing in it may fall back to the CPU.
set -eu
case "${1:-}" in
train | eval) # the service checks for itself
    python -c "import sys, torch; torch.cuda.is_available() or sys.exit('No CUDA device: start the container with a GPU.')"
    ;;
esac
exec lookalike "$@"
