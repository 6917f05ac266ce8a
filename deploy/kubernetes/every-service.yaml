apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: shortlist}
          matchLabelKeys: [app.kubernetes.io/component]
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
          ports:
            - {name: metrics, containerPort: 9464}
          # A worker uses about one core. The limit is higher, since a throttled pod pauses its requests.
          resources:
            requests: {cpu: "1"}
            limits: {cpu: "2"}
          # A new pod compiles the kernels and fetches the model before it listens.
          startupProbe: {periodSeconds: 3, timeoutSeconds: 3, failureThreshold: 200}
          readinessProbe: {periodSeconds: 3, timeoutSeconds: 3, failureThreshold: 2}
          # Health follows the database, and a restart does not cure that.
          livenessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 20
          # So that the pod's address has left DNS before its callers look the name up again.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
