apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  namespace: @NAMESPACE@-data
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: ledger
  template:
    metadata:
      labels:
        app: ledger
      annotations:
        wallet.example/change: CHG-300
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: redis
          image: lab.test/wallet/redis:7.0
          args:
            - --requirepass $(REDISCLI_AUTH)
            - --dir /tmp
            - --maxmemory 32mb
            - --loglevel notice
          ports:
            - name: redis
              containerPort: 6379
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef:
                  name: ledger
                  key: password
          readinessProbe:
            tcpSocket:
              port: redis
            periodSeconds: 2
---
apiVersion: v1
kind: Service
metadata:
  name: ledger
  namespace: @NAMESPACE@-data
spec:
  selector:
    app: ledger
  ports:
    - name: redis
      port: 6379
      targetPort: redis
