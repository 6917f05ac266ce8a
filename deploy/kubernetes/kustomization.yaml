# The four services, the trainer and an importer. PostgreSQL and S3 are yours: docs/scaling.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shortlist

resources:
  - namespace.yaml
  - gateway.yaml
  - candidates.yaml
  - features.yaml
  - ranking.yaml
  - jobs.yaml
  - network-policies.yaml

images:
  - name: shortlist
    newName: registry.example.com/shortlist
    newTag: 0.1.0

# Every pod also reads the Secret `shortlist`, which is not kept here.
configMapGenerator:
  - name: settings
    envs: [settings.env]

labels:
  - pairs:
      app.kubernetes.io/name: shortlist
    includeSelectors: true

patches:
  - path: every-service.yaml
    target:
      kind: Deployment
  - path: every-job.yaml
    target:
      kind: CronJob
