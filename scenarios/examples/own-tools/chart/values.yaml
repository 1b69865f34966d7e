image: localhost/busybox:1
port: 8080
