# Three Warren nodes behind the service http://warren:8672. See docs/production/kubernetes.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: warren
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: warren}
  template:
    metadata:
      labels: {app.kubernetes.io/name: warren}
    spec:
      # More than the drain delay plus 25 s.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: warren}
      containers:
        - name: warren
          # Build the Dockerfile, push the image to your registry, and name it here.
          image: registry.example.com/warren:1
          args: [serve, --log-format=json, --drain-delay=10s]
          env:
            - {name: WARREN_LISTEN, value: ":8672"}
            - {name: WARREN_DATABASE_URL_FILE, value: /run/secrets/warren/database-url}
            - {name: WARREN_ADMIN_PASSWORD_FILE, value: /run/secrets/warren/admin-password}
            # Behind an ingress, give its own addresses. With the range of all pods, any pod could claim any address.
            # - {name: WARREN_TRUSTED_PROXIES, value: 10.0.1.0/28}
          ports:
            - {name: http, containerPort: 8672}
          # The port opens only after a migration, which this gives 10 minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          # Not /readyz: a restart does not bring the database back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          # With its default limits, a node aims to stay under 810 MiB.
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /run/secrets/warren, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: warren, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: warren
spec:
  selector: {app.kubernetes.io/name: warren}
  ports:
    - {name: http, port: 8672, targetPort: http}
---
# Lists each pod in DNS, ready or not, for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: warren-pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: warren}
  ports:
    - {name: http, port: 8672, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: warren
spec:
  maxUnavailable: 1
  # No node is ready while the database is down, and that must not hold up the draining of a machine.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: warren}
