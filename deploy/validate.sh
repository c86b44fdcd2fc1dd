#!/usr/bin/env bash
# Checks the deployment files with their own tools, which must be on PATH. Needs no Docker engine and no cluster.
set -euo pipefail
cd "$(dirname "$0")/.."
built=$(mktemp -d)
trap 'rm -r "$built"' EXIT

hadolint Dockerfile
LOOKALIKE_API_KEY=any docker-compose config --quiet
LOOKALIKE_API_KEY=any docker-compose -f docker-compose.yml -f deploy/compose.gpu.yml config --quiet
promtool check config --syntax-only deploy/prometheus.yml
promtool check rules deploy/alerts.yml
promtool test rules deploy/alerts.test.yml
kustomize build k8s > "$built/base.yaml"
kustomize build k8s/gpu > "$built/gpu.yaml"
kustomize build k8s/gpu-serving > "$built/gpu-serving.yaml"
kubernetes-validate --strict "$built"/*.yaml
