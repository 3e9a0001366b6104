# Required. No image is published: build one with "make image" and push it.
image: ""
imagePullSecrets: []

# HOST:PORT of some brokers. May be empty if the client settings name them.
brokers: []

# An existing Secret with Kafka client settings for TLS and SASL. All its keys
# appear under /etc/polltune, so the settings can name key stores there.
clientSettings:
  secretName: ""
  key: client.properties

# Instances that divide the groups among them.
shards: 1

# Further flags of "polltune run", and further environment variables.
extraArgs: []
extraEnv: []

resources:
  requests:
    cpu: 20m
    memory: 96Mi
  limits:
    memory: 256Mi
# Keep this near three quarters of the memory limit.
goMemLimit: 192MiB

# Needs the Prometheus Operator. Without it, pods carry prometheus.io annotations.
podMonitor:
  enabled: false
  labels: {}
  interval: 15s
  # The kafka_cluster label, which tells several Kafka clusters apart in one Prometheus.
  kafkaCluster: ""

podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
