# A web server on each compute. It is Ready only if the playbook has written its page.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      nodeSelector: {role: compute}
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: {{ .Values.image }}
          command: [httpd, -f, -p, "{{ .Values.port }}", -h, /www]
          volumeMounts: [{name: pages, mountPath: /www}]
          readinessProbe:
            httpGet: {port: {{ .Values.port }}}
            periodSeconds: 1
            timeoutSeconds: 5
      volumes:
        - name: pages
          hostPath: {path: /srv/shop, type: Directory}
