# Scales your deployment "worker" by the depth of the queue "jobs". See docs/production/kubernetes.md.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: warren
spec:
  secretTargetRef:
    - {parameter: token, name: warren-monitoring, key: token}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef:
    name: worker
  minReplicaCount: 0
  maxReplicaCount: 20
  pollingInterval: 10
  advanced:
    scalingModifiers:
      # Unacked messages count, or workers would be stopped in the middle of the last ones.
      formula: ready + unacked
      # Messages for each worker.
      target: "10"
      metricType: AverageValue
  # KEDA asks from its own namespace, so the URLs name Warren's, which is "default" here.
  triggers:
    - name: ready
      type: metrics-api
      authenticationRef: {name: warren}
      metadata:
        url: http://warren.default.svc:8672/v1/vhosts/default/queues/jobs
        valueLocation: counts.ready
        targetValue: "10"
        authMode: bearer
    - name: unacked
      type: metrics-api
      authenticationRef: {name: warren}
      metadata:
        url: http://warren.default.svc:8672/v1/vhosts/default/queues/jobs
        valueLocation: counts.unacked
        targetValue: "10"
        authMode: bearer
