apiVersion: v1
kind: Namespace
metadata:
  name: shortlist
  labels:
    pod-security.kubernetes.io/enforce: restricted
