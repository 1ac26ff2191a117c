apiVersion: apps/v1
kind: Deployment
metadata:
  name: front
spec:
  replicas: 1
  progressDeadlineSeconds: 30
  selector:
    matchLabels:
      app: front
  template:
    metadata:
      labels:
        app: front
      annotations:
        parcels.example/change: CHG-100
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: nginx
          image: lab.test/parcels/nginx:1.22
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: http
            periodSeconds: 2
          volumeMounts:
            - name: config
              mountPath: /etc/front
      volumes:
        - name: config
          configMap:
            name: front
---
apiVersion: v1
kind: Service
metadata:
  name: front
spec:
  selector:
    app: front
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: parcels
spec:
  rules:
    - host: track.parcels.example
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: front
                port:
                  number: 80
