# An agent with Sprag beside it, for Kubernetes 1.29 or later. Put in your own three addresses, and first make:
#   kubectl create secret generic sprag --from-literal=token="$(openssl rand -hex 32)"
#   kubectl create configmap sprag-trust --from-file=k.pub
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  # Each pod has a store of its own. With more than one, have the client send each episode's history.
  replicas: 1
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      initContainers:
        - name: sprag
          # Built from the Dockerfile at the top of this repository.
          image: registry.example.org/team/sprag:0.2.0
          # This makes it a sidecar: it is ready before the agent starts, and is stopped after the agent.
          restartPolicy: Always
          args:
            - serve
            # The kubelet and Prometheus come by the pod's address. All but /healthz takes the token.
            - --http=0.0.0.0:8080
            - --follow=registry.example.org/team/rules:prod
            - --trust=/etc/sprag/k.pub
            - --no-commands
          env:
            - name: SPRAG_TOKEN
              valueFrom:
                secretKeyRef: {name: sprag, key: token}
          ports:
            - {name: sprag, containerPort: 8080}
          # It listens once the first bundle is pulled and compiled.
          startupProbe:
            httpGet: {path: /healthz, port: sprag}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: sprag}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: state, mountPath: /var/lib/sprag}
            - {name: trust, mountPath: /etc/sprag, readOnly: true}
      containers:
        # It mounts neither volume, so it cannot reach the store or change the key that is trusted.
        - name: agent
          image: registry.example.org/team/agent:latest
          env:
            - {name: SPRAG_URL, value: "http://127.0.0.1:8080"}
            - name: SPRAG_TOKEN
              valueFrom:
                secretKeyRef: {name: sprag, key: token}
      volumes:
        # The recorded episodes go with the pod. Use a persistent volume to keep them.
        - {name: state, emptyDir: {}}
        - name: trust
          configMap: {name: sprag-trust}
