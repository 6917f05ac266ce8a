# every-service.yaml adds what the four have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: candidates
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: candidates}
  template:
    metadata:
      labels: {app.kubernetes.io/component: candidates}
    spec:
      containers:
        - name: shortlist
          args: [serve, candidates]
          ports:
            - {name: grpc, containerPort: 50052}
          startupProbe:
            grpc: {port: 50052}
          readinessProbe:
            grpc: {port: 50052}
          resources:
            requests: {memory: 1Gi}
            limits: {memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: candidates
spec:
  clusterIP: None # One address for all the pods would pin each caller's connection to one of them.
  selector: {app.kubernetes.io/component: candidates}
  ports:
    - {name: grpc, port: 50052, targetPort: grpc, appProtocol: grpc}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: candidates
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: candidates}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: candidates
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: candidates}
