# Headless, so that a client or a balancer sees every replica and can spread calls over them.
apiVersion: v1
kind: Service
metadata:
  name: gibbs
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: gibbs}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
    - {name: metrics, port: 9464}
