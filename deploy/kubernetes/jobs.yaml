# every-job.yaml adds what the two have in common.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: trainer
spec:
  schedule: "0 */6 * * *"
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {app.kubernetes.io/component: trainer}
        spec:
          containers:
            - name: shortlist
              # By default it would start a thread for each of the node's cores, whatever the limit.
              args: [train, --threads, "4"]
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {cpu: "4", memory: 8Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: importer
spec:
  suspend: true # A pattern for `kubectl create job --from`. Without this line it imports every night.
  schedule: "0 5 * * *"
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {app.kubernetes.io/component: importer}
        spec:
          containers:
            - name: shortlist
              args: [import, "s3://shortlist/incoming"]
              resources:
                requests: {cpu: "1", memory: 2Gi}
                limits: {cpu: "2", memory: 4Gi}
