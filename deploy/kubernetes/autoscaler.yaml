# It needs an adapter that offers gibbs_queue_depth as a pod metric, such as prometheus-adapter.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gibbs
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gibbs}
  minReplicas: 2
  maxReplicas: 12
  metrics:
    - type: Pods
      pods:
        metric: {name: gibbs_queue_depth}
        target: {type: AverageValue, averageValue: "4"}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 600}
