# The server makes no connections of its own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gibbs
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gibbs}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {gibbs-client: "true"}
      ports: [{port: grpc}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: metrics}]
