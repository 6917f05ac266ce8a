# every-service.yaml adds what the four have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ranking
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: ranking}
  template:
    metadata:
      labels: {app.kubernetes.io/component: ranking}
    spec:
      containers:
        - name: shortlist
          args: [serve, ranking]
          ports:
            - {name: grpc, containerPort: 50054}
          startupProbe:
            grpc: {port: 50054}
          readinessProbe:
            grpc: {port: 50054}
          resources:
            requests: {memory: 512Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ranking
spec:
  clusterIP: None # One address for all the pods would pin each caller's connection to one of them.
  selector: {app.kubernetes.io/component: ranking}
  ports:
    - {name: grpc, port: 50054, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ranking
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ranking}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ranking
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: ranking}
