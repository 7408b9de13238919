# Trains on two machines. The claim newkind-training, which must be ReadWriteMany, holds photos/, a folder a class,
# and receives bundle/ and bundle.photos.zip.
# The pods download the backbone, so they stay outside the base's network policy.
apiVersion: batch/v1
kind: Job
metadata: {name: newkind-training}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 6
  template:
    metadata:
      labels: {app: newkind-training}
    spec:
      subdomain: newkind-training
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: train
          image: newkind:train
          command:
            - sh
            - -c
            - exec torchrun --nnodes 2 --nproc-per-node 1 --node-rank "$JOB_COMPLETION_INDEX"
              --master-addr newkind-training-0.newkind-training --master-port 29500
              -m newkind train /training/photos --out /training/bundle
          env:
            # Checkpoints go here, so a pod that replaces a failed one resumes.
            - {name: NEWKIND_CACHE_DIR, value: /training/cache}
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: training, mountPath: /training}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: training
          persistentVolumeClaim: {claimName: newkind-training}
        - name: shared-memory
          emptyDir: {medium: Memory}
---
apiVersion: v1
kind: Service
metadata: {name: newkind-training}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: newkind-training}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: newkind-training}
spec:
  podSelector:
    matchLabels: {app: newkind-training}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app: newkind-training}}
