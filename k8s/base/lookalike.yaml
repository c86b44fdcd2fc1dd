apiVersion: apps/v1
kind: Deployment
metadata:
  name: lookalike
spec:
  # The autoscaler owns `replicas`.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: lookalike}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lookalike}
    spec:
      enableServiceLinks: false # or the Service below would set LOOKALIKE_PORT to a URL
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40 # the preStop pause, then LOOKALIKE_DRAIN_S
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: lookalike}
      containers:
        - name: lookalike
          image: lookalike:0.7.0
          env:
            - name: LOOKALIKE_API_KEY
              valueFrom:
                secretKeyRef: {name: lookalike, key: api-key}
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: lookalike, key: redis-password}
            - name: LOOKALIKE_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@lookalike-redis:6379/0
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 50051}
          resources:
            requests: {cpu: "2", memory: 1536Mi}
            limits: {cpu: "2", memory: 4Gi} # the number of inference threads follows the CPU limit
          startupProbe: # a new pod first tunes the model for its CPU
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            preStop: # keeps listening until the pod has left the Service's endpoints
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 2Gi}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: lookalike
spec:
  selector: {app.kubernetes.io/name: lookalike}
  ports:
    - {name: http, port: 8000, targetPort: http, appProtocol: http}
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
---
# A gRPC channel keeps to one connection. Through this name, a round_robin channel reaches every replica.
apiVersion: v1
kind: Service
metadata:
  name: lookalike-replicas
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: lookalike}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
