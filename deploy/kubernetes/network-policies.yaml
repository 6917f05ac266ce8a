# Whatever is not named here is refused, in both directions.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: every-pod
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: shortlist}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {shortlist/monitoring: "true"}
      ports: [{port: 9464}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    # PostgreSQL, S3 with its token service, and an OTLP collector. Narrow this with `to`, once you know their addresses.
    - ports: [{port: 5432}, {port: 443}, {port: 4317}]
    # A role's keys for S3. Remove what you do not use: the second pair gives pods the role of their node.
    - to:
        - ipBlock: {cidr: 169.254.170.23/32} # EKS Pod Identity
        - ipBlock: {cidr: "fd00:ec2::23/128"}
        - ipBlock: {cidr: 169.254.169.254/32} # EC2's instance metadata
        - ipBlock: {cidr: "fd00:ec2::254/128"}
      ports: [{port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: gateway}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {shortlist/client: "true"}
      ports: [{port: 50051}, {port: 8080}]
  egress:
    - to:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [candidates, features, ranking]}
      ports: [{port: 50052}, {port: 50053}, {port: 50054}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stages
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [candidates, features, ranking]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
      ports: [{port: 50052}, {port: 50053}, {port: 50054}]
