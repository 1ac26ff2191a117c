apiVersion: apps/v1
kind: Deployment
metadata:
  name: loans
  namespace: {{ .Release.Namespace }}
  labels:
    team: {{ .Values.team }}
spec:
  replicas: {{ .Values.loans.replicas }}
  progressDeadlineSeconds: 30
  selector:
    matchLabels:
      app.kubernetes.io/name: loans
  template:
    metadata:
      labels:
        app.kubernetes.io/name: loans
      annotations:
        library.example/change: {{ .Values.loans.change | quote }}
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: loans
          image: {{ .Values.loans.repository }}:{{ .Values.loans.tag }}
          ports:
            - name: http
              containerPort: {{ .Values.loans.port }}
          env:
            - name: PORT
              value: {{ .Values.loans.port | quote }}
            - name: PGHOST
              value: {{ .Values.database.host }}
            - name: PGDATABASE
              value: {{ .Values.database.name }}
            - name: PGUSER
              value: {{ .Values.database.user }}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef:
                  name: database
                  key: password
            {{- range $name, $value := .Values.loans.env }}
            - name: {{ $name }}
              value: {{ $value | quote }}
            {{- end }}
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: {{ .Values.loans.memory }}
          readinessProbe:
            httpGet:
              path: {{ .Values.loans.probePath }}
              port: http
            periodSeconds: 2
            timeoutSeconds: 4
---
apiVersion: v1
kind: Service
metadata:
  name: loans
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    app.kubernetes.io/name: loans
  ports:
    - name: http
      port: 80
      targetPort: {{ .Values.loans.targetPort }}
