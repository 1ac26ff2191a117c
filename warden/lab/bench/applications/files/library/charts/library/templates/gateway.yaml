{{- define "library.haproxy" -}}
global
  log stdout format raw local0
  maxconn {{ .Values.gateway.maxConnections }}
  nbthread 1
defaults
  mode http
  log global
  option httplog
  option dontlognull
  option http-server-close
  timeout connect 2s
  timeout client {{ .Values.gateway.clientTimeout }}
  timeout server {{ .Values.gateway.serverTimeout }}
frontend public
  bind :8080
  default_backend loans
backend loans
  option httpchk GET {{ .Values.gateway.checkPath }}
  server loans loans:80 check inter 2s fall 3 rise 1
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: gateway
  namespace: {{ .Release.Namespace }}
data:
  haproxy.cfg: |
    {{- include "library.haproxy" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  namespace: {{ .Release.Namespace }}
  labels:
    team: {{ .Values.team }}
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gateway
      annotations:
        checksum/config: {{ include "library.haproxy" . | sha256sum }}
        library.example/change: {{ .Values.gateway.change | quote }}
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: haproxy
          image: {{ .Values.gateway.image }}
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: http
            periodSeconds: 2
          volumeMounts:
            - name: config
              mountPath: /usr/local/etc/haproxy
      volumes:
        - name: config
          configMap:
            name: gateway
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    app.kubernetes.io/name: gateway
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: library
  namespace: {{ .Release.Namespace }}
spec:
  rules:
    - host: books.library.example
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: gateway
                port:
                  name: http
