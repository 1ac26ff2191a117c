apiVersion: apps/v1
kind: Deployment
metadata:
  name: queue
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: queue
  template:
    metadata:
      labels:
        app: queue
      annotations:
        parcels.example/change: CHG-400
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: redis
          image: lab.test/parcels/redis:7.0
          args:
            - /etc/queue/redis.conf
          ports:
            - name: redis
              containerPort: 6379
          readinessProbe:
            tcpSocket:
              port: redis
            periodSeconds: 2
          volumeMounts:
            - name: config
              mountPath: /etc/queue
      volumes:
        - name: config
          configMap:
            name: queue
---
apiVersion: v1
kind: Service
metadata:
  name: queue
spec:
  selector:
    app: queue
  ports:
    - name: redis
      port: 6379
      targetPort: redis
