# every-service.yaml adds what the four have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: features
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: features}
  template:
    metadata:
      labels: {app.kubernetes.io/component: features}
    spec:
      containers:
        - name: shortlist
          args: [serve, features]
          ports:
            - {name: grpc, containerPort: 50053}
          startupProbe:
            grpc: {port: 50053}
          readinessProbe:
            grpc: {port: 50053}
          resources:
            requests: {memory: 1Gi}
            limits: {memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: features
spec:
  clusterIP: None # One address for all the pods would pin each caller's connection to one of them.
  selector: {app.kubernetes.io/component: features}
  ports:
    - {name: grpc, port: 50053, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: features
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: features}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: features
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: features}
