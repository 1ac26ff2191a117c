apiVersion: apps/v1
kind: Deployment
metadata:
  name: warden
  namespace: warden
  labels:
    app.kubernetes.io/name: warden
spec:
  # SQLite lives on a volume that one node can mount, so the old pod must end before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: warden
  template:
    metadata:
      labels:
        app.kubernetes.io/name: warden
    spec:
      serviceAccountName: warden-reader
      # The Service would otherwise add WARDEN_ variables, and those are Warden's settings.
      enableServiceLinks: false
      # The pause container is then process 1, and reaps what git leaves behind.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: warden
          image: warden
          args: [serve, --host, 0.0.0.0]
          env:
            - name: WARDEN_CONFIG
              value: /etc/warden/settings/warden.yaml
          ports:
            - name: http
              containerPort: 8080
          # It fetches each repository before it answers, which can take minutes the first time.
          startupProbe:
            httpGet: {path: "/health?disk=false", port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          # A full disk makes the pod unready. A restart wouldn't mend it, and would keep `kubectl exec` out.
          livenessProbe:
            httpGet: {path: "/health?disk=false", port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 512Mi, ephemeral-storage: 256Mi}
            limits: {cpu: "2", memory: 1Gi, ephemeral-storage: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/warden}
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /etc/warden/settings, readOnly: true}
            - {name: secrets, mountPath: /etc/warden/secrets, readOnly: true}
      volumes:
        - name: state
          persistentVolumeClaim:
            claimName: warden-state
        - name: tmp
          emptyDir:
            sizeLimit: 1Gi
        - name: settings
          configMap:
            name: warden-settings
        - name: secrets
          secret:
            secretName: warden
            defaultMode: 0440
