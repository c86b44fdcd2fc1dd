apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lookalike
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: lookalike}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {lookalike-client: "true"}
      ports:
        - port: 8000
        - port: 50051
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: lookalike-redis}
      ports:
        - port: 6379
    - ports: # to any address, since clusters differ in where they run DNS
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lookalike-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: lookalike-redis}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: lookalike}
      ports:
        - port: 6379
