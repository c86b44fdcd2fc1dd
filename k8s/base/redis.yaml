apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: lookalike-redis
spec:
  serviceName: lookalike-redis
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: lookalike-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lookalike-redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:8-alpine
          command: [redis-server]
          args:
            - --requirepass
            - $(REDISCLI_AUTH)
            - --dir
            - /data
            - --appendonly
            - "yes"
            - --appendfsync
            - always
            - --maxmemory
            - 2gb
            - --maxmemory-policy
            - noeviction
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: lookalike, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          resources:
            requests: {cpu: 100m, memory: 2Gi}
            limits: {memory: 4Gi} # rewriting the append-only file forks the process
          readinessProbe:
            exec:
              command: [sh, -c, redis-cli ping | grep -q PONG]
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: {port: redis}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: lookalike-redis
spec:
  selector: {app.kubernetes.io/name: lookalike-redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
