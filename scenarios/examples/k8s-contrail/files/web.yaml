# Web servers on the computes, and a Job on the control host that calls them
# through their Service. It completes only if the pod network and kube-proxy work.
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  clusterIP: 10.96.1.80 # fixed, since the hosts themselves do not use the cluster's DNS
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {role: compute}
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: localhost/busybox:1
          command: [sh, -c, "echo hello >/tmp/index.html && exec httpd -f -h /tmp"]
          readinessProbe: {httpGet: {port: 80}, periodSeconds: 1, timeoutSeconds: 5}
---
apiVersion: batch/v1
kind: Job
metadata: {name: call-web}
spec:
  template:
    spec:
      nodeSelector: {role: control}
      restartPolicy: Never
      containers:
        - name: call
          image: localhost/busybox:1
          command:
            - sh
            - -c
            - until printf 'GET / HTTP/1.0\r\n\r\n' | nc -w 2 10.96.1.80 80 | grep hello; do sleep 1; done
