apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: wallet
  namespace: @NAMESPACE@
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 1m
spec:
  rules:
    - host: pay.wallet.example
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: balances
                port:
                  number: 80
