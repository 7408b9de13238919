# Every pod mounts it, so a bundle that one replica receives is there for all.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: newkind-bundles}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
