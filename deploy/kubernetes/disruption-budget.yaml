apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gibbs
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gibbs}
