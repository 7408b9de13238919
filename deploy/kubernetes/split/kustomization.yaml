# The API runs on CPU nodes, before GPU workers that scale by themselves.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, workers.yaml]
configMapGenerator:
  - name: newkind-torchserve
    files: [config.properties]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: newkind}
      spec:
        template:
          spec:
            containers:
              - name: newkind
                env:
                  - {name: NEWKIND_TORCHSERVE_URL, value: "http://newkind-workers:8080"}
                  # The API keeps 2 × workers × batch size requests in flight.
                  - {name: NEWKIND_BATCH_SIZE, value: "16"}
                  - name: NEWKIND_WORKER_SECRET
                    valueFrom: {secretKeyRef: {name: newkind, key: worker-secret}}
                resources:
                  requests: {cpu: 500m, memory: 512Mi}
