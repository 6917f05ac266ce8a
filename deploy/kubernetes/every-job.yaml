apiVersion: batch/v1
kind: CronJob
metadata:
  name: every-job
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 18000
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false # A Service called shortlist would set SHORTLIST_* variables.
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          volumes:
            - {name: home, emptyDir: {}} # Copies of the bundles.
            - {name: cache, emptyDir: {}} # numba's compiled code.
            - {name: tmp, emptyDir: {}}
          containers:
            - name: shortlist
              image: shortlist
              envFrom:
                - configMapRef: {name: settings}
                - secretRef: {name: shortlist}
              securityContext:
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: home, mountPath: /var/lib/shortlist}
                - {name: cache, mountPath: /var/cache/shortlist}
                - {name: tmp, mountPath: /tmp}
