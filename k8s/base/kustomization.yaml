# Needs a Secret named lookalike, with api-key and redis-password. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [lookalike.yaml, scaling.yaml, redis.yaml, network-policy.yaml]
labels:
  - pairs:
      app.kubernetes.io/part-of: lookalike
