# Needs the KubeRay operator, 1.1 or later, and the secret that docs/operations.md describes.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ridgeline-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 200Gi
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ridgeline
  annotations:
    # `ridgeline node` takes the place of `ray start`, which contacts addresses outside the cluster.
    ray.io/overwrite-container-cmd: "true"
spec:
  rayVersion: 2.61.0
  headGroupSpec:
    rayStartParams: {}
    template:
      metadata:
        labels: {app.kubernetes.io/name: ridgeline}
      spec:
        automountServiceAccountToken: false
        securityContext: {runAsNonRoot: true}
        containers:
          - name: head
            image: ridgeline:0.2.0
            command: [ridgeline]
            args: [node, --host, $(POD_IP), --cpus, "0"]
            env:
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: ridgeline, key: ray-token}}}
            ports:
              - {name: gcs-server, containerPort: 6379}
            # KubeRay's own probes ask Ray's dashboard, which is off.
            readinessProbe: {tcpSocket: {port: 6379}}
            livenessProbe: {tcpSocket: {port: 6379}, initialDelaySeconds: 60}
            resources:
              limits: {cpu: "1", memory: 2Gi}
  workerGroupSpecs:
    - groupName: nodes
      replicas: 3
      minReplicas: 3
      maxReplicas: 3
      rayStartParams: {}
      template:
        metadata:
          labels: {app.kubernetes.io/name: ridgeline}
        spec:
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true}
          topologySpreadConstraints:
            - maxSkew: 1
              topologyKey: kubernetes.io/hostname
              whenUnsatisfiable: ScheduleAnyway
              labelSelector:
                matchLabels: {ray.io/group: nodes}
          containers:
            - name: worker
              image: ridgeline:0.2.0
              command: [ridgeline]
              args: [node, --join, "ridgeline-head-svc:6379", --cpus, "4"]
              env:
                - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: ridgeline, key: ray-token}}}
              # The command ends by itself when a part of the node does.
              readinessProbe: {exec: {command: ["true"]}}
              livenessProbe: {exec: {command: ["true"]}}
              resources:
                limits: {cpu: "4", memory: 8Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: ridgeline-data}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ridgeline
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: ridgeline-service}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ridgeline, app.kubernetes.io/component: ridgeline-service}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true}
      # Many ReadWriteMany volumes ignore fsGroup, so the gallery's folder is given to its user here.
      initContainers:
        - name: own-the-gallery
          image: ridgeline:0.2.0
          command: [sh, -c, "test -d /data/gallery || install -d -o 1000 -g 1000 -m 700 /data/gallery"]
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            capabilities: {drop: [ALL], add: [CHOWN, DAC_OVERRIDE, FOWNER]}
          volumeMounts:
            - {name: data, mountPath: /data}
      containers:
        - name: service
          image: ridgeline:0.2.0
          command: [ridgeline]
          args: [serve, /data/gallery, --create, --host, 0.0.0.0, --workers, "4", --ray-address, "ridgeline-head-svc:6379"]
          env:
            - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: ridgeline, key: ray-token}}}
            - {name: RIDGELINE_TOKEN, valueFrom: {secretKeyRef: {name: ridgeline, key: token}}}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe: {httpGet: {path: /healthz, port: http}, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /readyz, port: http}}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          resources:
            limits: {cpu: "4", memory: 8Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: ridgeline-data}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Service
metadata:
  name: ridgeline
spec:
  selector: {app.kubernetes.io/component: ridgeline-service}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# Ray's ports are open only to Ridgeline's own pods, and those reach only each other and DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ridgeline
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: ridgeline}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: ridgeline}
    - ports:
        - {port: http}
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: ridgeline}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
