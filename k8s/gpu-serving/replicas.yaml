apiVersion: apps/v1
kind: Deployment
metadata:
  name: lookalike
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0} # or an update would wait for a spare GPU
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: lookalike
          image: lookalike-gpu:0.7.0
          resources:
            requests: {memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi, nvidia.com/gpu: 1}
          startupProbe:
            failureThreshold: 900 # with TensorRT, a new pod first builds its engines
