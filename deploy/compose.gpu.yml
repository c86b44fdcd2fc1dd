# docker compose -f docker-compose.yml -f deploy/compose.gpu.yml up --build
services:
  lookalike:
    build:
      target: gpu
    image: lookalike-gpu:0.7.0
    mem_limit: 8g
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
