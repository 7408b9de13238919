apiVersion: apps/v1
kind: Deployment
metadata: {name: newkind}
spec:
  selector:
    matchLabels: {app: newkind, role: api}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: newkind, role: api}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise set NEWKIND_PORT to the service's address.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 80
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: newkind
          image: newkind:cpu
          args: [serve]
          env:
            - {name: NEWKIND_BUNDLE_DIR, value: /bundles}
            # A container sees all the node's cores, so say how many are its own.
            - {name: NEWKIND_THREADS, value: "2"}
            - name: NEWKIND_ADMIN_KEY
              valueFrom: {secretKeyRef: {name: newkind, key: admin-key}}
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: newkind, key: redis-password}}
            - {name: NEWKIND_REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@newkind-redis:6379"}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            # Time for the service to stop sending requests here.
            preStop: {exec: {command: [sleep, "5"]}}
          resources:
            requests: {cpu: "2", memory: 1536Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: bundles, mountPath: /bundles}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: bundles
          persistentVolumeClaim: {claimName: newkind-bundles}
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: newkind}
spec:
  selector: {app: newkind, role: api}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: newkind}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: newkind}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: newkind}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: newkind, role: api}
