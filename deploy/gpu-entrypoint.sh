#!/bin/sh
# Whoever picks the GPU image means to use a GPU, so nothing in it may fall back to the CPU.
set -eu
case "${1:-}" in
train | eval) ;;
*)
    echo "This image runs 'train' and 'eval'. The service has no GPU backend: serve with the cpu image." >&2
    exit 2
    ;;
esac
python -c "import sys, torch; torch.cuda.is_available() or sys.exit('No CUDA device: start the container with a GPU.')"
exec lookalike "$@"
