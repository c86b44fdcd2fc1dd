# The base, whose replicas serve on the CPU, and a job that fine-tunes on a GPU.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, fine-tune.yaml]
