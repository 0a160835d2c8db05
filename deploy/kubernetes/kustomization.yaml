apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: gibbs}
    includeTemplates: true
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - network-policy.yaml
  - autoscaler.yaml
images:
  - {name: gibbs, newTag: 0.3.0}
