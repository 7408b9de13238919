apiVersion: apps/v1
kind: Deployment
metadata: {name: newkind-workers}
spec:
  selector:
    matchLabels: {app: newkind, role: workers}
  template:
    metadata:
      labels: {app: newkind, role: workers}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: torchserve
          image: newkind:train  # TorchServe's own launcher needs torch.
          command:
            - sh
            - -c
            # TorchServe's launcher passes no signal on to the JVM, so the shell does.
            - newkind archive --workers 2 --batch-size 16 || exit;
              trap 'torchserve --stop --foreground' TERM;
              torchserve --start --foreground --ncs --model-store . --models newkind.mar
              --ts-config /etc/torchserve/config.properties & wait $!
          env:
            - {name: NEWKIND_BUNDLE_DIR, value: /bundles}
            - {name: NEWKIND_DEVICE, value: cuda}
            - name: NEWKIND_WORKER_SECRET
              valueFrom: {secretKeyRef: {name: newkind, key: worker-secret}}
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: newkind, key: redis-password}}
            - {name: NEWKIND_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@newkind-redis:6379"}
          ports:
            - {name: inference, containerPort: 8080}
          # /ping is healthy even while workers crash. Only a live handler can refuse a request that has no secret.
          readinessProbe:
            exec:
              command: [sh, -c, "curl -s -X PUT http://127.0.0.1:8080/predictions/newkind | grep -q unauthorized"]
            timeoutSeconds: 20
          livenessProbe:
            tcpSocket: {port: inference}
            initialDelaySeconds: 120
          lifecycle:
            preStop: {exec: {command: [sleep, "20"]}}
          resources:
            requests: {cpu: "4", memory: 4Gi}
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: bundles, mountPath: /bundles, readOnly: true}
            - {name: config, mountPath: /etc/torchserve}
      volumes:
        - name: bundles
          persistentVolumeClaim: {claimName: newkind-bundles}
        - name: config
          configMap: {name: newkind-torchserve}
---
apiVersion: v1
kind: Service
metadata: {name: newkind-workers}
spec:
  selector: {app: newkind, role: workers}
  ports:
    - {name: inference, port: 8080}
---
# Workers decode photos on the CPU, so its use follows their load.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: newkind-workers}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: newkind-workers}
  minReplicas: 1
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 40}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: newkind-workers}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: newkind, role: workers}
