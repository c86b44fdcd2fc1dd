apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lookalike-training
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 50Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lookalike-fine-tune
spec:
  suspend: true # until the volume has labelled images in labels/
  backoffLimit: 3
  template:
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      automountServiceAccountToken: false
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: train
          image: lookalike-gpu:0.7.0
          args: [train, --data, /data/labels, --output, /data/run, --resume]
          resources:
            requests: {cpu: "4", memory: 16Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: lookalike-training}
        - name: shared-memory # data loaders pass batches through it
          emptyDir: {medium: Memory, sizeLimit: 4Gi}
