# Anyone may reach the API, which asks for a key. Only newkind's own pods reach Redis and the workers, and those
# pods reach nothing but each other, DNS, and the ports of a Sentinel or Cluster that takes the one Redis's place.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: newkind-inside}
spec:
  podSelector:
    matchLabels: {app: newkind}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app: newkind}}
  egress:
    - to:
        - podSelector: {matchLabels: {app: newkind}}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        - {port: 6379}
        - {port: 26379}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: newkind-api}
spec:
  podSelector:
    matchLabels: {app: newkind, role: api}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: http}
