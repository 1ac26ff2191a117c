apiVersion: apps/v1
kind: Deployment
metadata:
  name: rates
  namespace: @NAMESPACE@
  labels:
    tier: silver
spec:
  replicas: 1
  progressDeadlineSeconds: 30
  selector:
    matchLabels:
      app: rates
  template:
    metadata:
      labels:
        app: rates
      annotations:
        wallet.example/change: CHG-200
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: rates
          image: lab.test/wallet/rates:7.1.0
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: JAVA_TOOL_OPTIONS
              value: -Xmx24m -XX:+UseSerialGC
            - name: RATE_SOURCE
              value: ecb
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 160Mi
          readinessProbe:
            httpGet:
              path: /actuator/health
              port: http
            periodSeconds: 2
            timeoutSeconds: 4
---
apiVersion: v1
kind: Service
metadata:
  name: rates
  namespace: @NAMESPACE@
spec:
  selector:
    app: rates
  ports:
    - name: http
      port: 80
      targetPort: http
