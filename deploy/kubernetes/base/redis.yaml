# One Redis that writes to disk before it answers. For failover, point NEWKIND_REDIS_URL at Sentinel or a Cluster.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: newkind-redis}
spec:
  serviceName: newkind-redis
  selector:
    matchLabels: {app: newkind, role: redis}
  template:
    metadata:
      labels: {app: newkind, role: redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:8
          command:
            - sh
            - -c
            - umask 077; printenv REDISCLI_AUTH | sed 's/^/requirepass /' >/tmp/redis.conf;
              exec redis-server /tmp/redis.conf --dir /data --appendonly yes --appendfsync always --save ''
              --maxmemory 3gb --maxmemory-policy noeviction
          env:
            - name: REDISCLI_AUTH
              valueFrom: {secretKeyRef: {name: newkind, key: redis-password}}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            exec: {command: [sh, -c, redis-cli ping | grep -q PONG]}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 250m, memory: 4Gi}
            limits: {memory: 6Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata: {name: newkind-redis}
spec:
  clusterIP: None
  selector: {app: newkind, role: redis}
  ports:
    - {name: redis, port: 6379}
