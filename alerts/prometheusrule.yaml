# Generated from rules.yaml by "make generate". Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: polltune
  labels:
    app.kubernetes.io/name: polltune
spec:
  # polltune's recording and alert rules. docs/alerts.md explains them.
  #
  # Every sidecar of a group exports that group's lag, so the rules take the maximum over
  # replicas before they sum. Groups of one name stay apart if their targets differ in
  # namespace or kafka_cluster; neither label has to exist.
  groups:
    - name: polltune.rates
      # The shadow measures for a moment each minute, so its counters are divided by the
      # time that it sampled. Its rates are those of one member.
      rules:
        - record: instance:polltune_fetches:rate5m
          expr: |
            rate(polltune_fetches_total{source!="shadow"}[5m])
            or rate(polltune_fetches_total{source="shadow"}[5m]) / (rate(polltune_sampled_seconds_total[5m]) > 0)
        - record: instance:polltune_fetched_bytes:rate5m
          expr: |
            rate(polltune_fetched_bytes_total{source!="shadow"}[5m])
            or rate(polltune_fetched_bytes_total{source="shadow"}[5m]) / (rate(polltune_sampled_seconds_total[5m]) > 0)
        - record: instance:polltune_records:rate5m
          expr: |
            rate(polltune_records_total{source!="shadow"}[5m])
            or rate(polltune_records_total{source="shadow"}[5m]) / (rate(polltune_sampled_seconds_total[5m]) > 0)
        # Each pod counts once, by its most direct source, and never by the shadow.
        - record: group:polltune_fetches:rate5m
          expr: |
            sum by (namespace, kafka_cluster, group) (
              instance:polltune_fetches:rate5m{group!="", source="hook"}
              or ignoring (source) instance:polltune_fetches:rate5m{group!="", source="app"}
              or ignoring (source) instance:polltune_fetches:rate5m{group!="", source="socket"}
            )

    - name: polltune.lag
      rules:
        - record: topic:polltune_lag_offsets:max
          expr: max by (namespace, kafka_cluster, group, topic) (polltune_topic_lag_offsets)
        - record: group:polltune_lag_offsets:sum
          expr: sum by (namespace, kafka_cluster, group) (topic:polltune_lag_offsets:max)
        # A topic that the group has left keeps its old commits, which age for ever.
        - record: topic:polltune_lag_seconds:max
          expr: |
            max by (namespace, kafka_cluster, group, topic) (
              polltune_topic_lag_seconds
              unless on (job, instance, group, topic)
              (polltune_topic_assigned == 0 and on (job, instance, group) polltune_group_members > 0)
            )

        # Timestamps may be event time, so a high age alone proves nothing: it must also
        # rise by 3 s a minute, with more unread than the commit interval explains.
        - alert: PolltuneLagHighAndRising
          expr: |
            topic:polltune_lag_seconds:max > 300
            and deriv(topic:polltune_lag_seconds:max[10m]) > 0.05
            and on (namespace, kafka_cluster, group) polltune_group_backlog{backlog=~"steady|growing"}
            unless on (namespace, kafka_cluster, group, topic) polltune_topic_status{status=~"stalled|stopped"}
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: A consumer group is far behind and losing ground.
            description: The oldest record that group {{ $labels.group }} has not read in {{ $labels.topic }} is {{ $value | humanizeDuration }} old, and that age is rising.
            runbook: docs/runbooks.md#polltunelaghighandrising

        - alert: PolltuneConsumerStalled
          expr: max by (namespace, kafka_cluster, group, topic) (polltune_topic_status{status="stalled"})
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: A consumer holds a partition and commits nothing.
            description: Group {{ $labels.group }} has unread records in {{ $labels.topic }}, and its commit on at least one partition has stopped moving.
            runbook: docs/runbooks.md#polltuneconsumerstalled

        # The status keeps out consumers that assign partitions themselves, which are never members.
        - alert: PolltuneGroupHasNoMembers
          expr: |
            max by (namespace, kafka_cluster, group) (
              polltune_topic_lag_seconds > 300
              and on (job, instance, group, topic) polltune_topic_status{status="stopped"}
              and on (job, instance, group) polltune_group_members == 0
            )
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: Records are waiting for a group that has no members.
            description: Group {{ $labels.group }} has no members, and its oldest unread record is {{ $value | humanizeDuration }} old.
            runbook: docs/runbooks.md#polltunegrouphasnomembers

        # A commit greater than the headroom means that the log's start has moved: retention is
        # at work, so the log is about as long as it will get. The value is the unread share of it.
        - alert: PolltuneRetentionAboutToDropData
          expr: |
            max by (namespace, kafka_cluster, group, topic) (
              polltune_lag_offsets / (polltune_lag_offsets + polltune_retention_headroom_offsets) > 0.8
              and polltune_committed_offset > polltune_retention_headroom_offsets
              unless on (job, instance, group) polltune_group_backlog{backlog=~"none|shrinking"}
            )
            and topic:polltune_lag_seconds:max > 600
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: Retention is close to records that a group has not read.
            description: Group {{ $labels.group }} has yet to read {{ $value | humanizePercentage }} of what a partition of {{ $labels.topic }} still holds.
            runbook: docs/runbooks.md#polltuneretentionabouttodropdata

        # A rolling deploy rebalances twice for each pod; the wait lets one of a quarter of an hour pass.
        - alert: PolltuneRebalanceStorm
          expr: max by (namespace, kafka_cluster, group) (increase(polltune_group_rebalances_total[10m])) > 3
          for: 25m
          labels:
            severity: warning
          annotations:
            summary: A consumer group keeps rebalancing.
            description: Group {{ $labels.group }} rebalanced about {{ $value | printf "%.0f" }} times in the last 10 minutes.
            runbook: docs/runbooks.md#polltunerebalancestorm

    - name: polltune.advice
      rules:
        # Either a poll has come that late, or the advisor finds that a full one would.
        - alert: PolltunePollIntervalAtRisk
          expr: |
            group by (namespace, kafka_cluster, group) (
              max_over_time(polltune_poll_interval_max_seconds{source=~"hook|app"}[10m])
                > ignoring (source, basis) group_left polltune_setting_max_poll_interval_seconds / 2
              or polltune_advice{rule="poll/interval-risk", severity!="info"}
            )
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A consumer is close to being evicted for polling too rarely.
            description: In group {{ $labels.group }}, the work of one poll can take more than half of max.poll.interval.ms.
            runbook: docs/runbooks.md#polltunepollintervalatrisk

        - alert: PolltuneAdviceStands
          expr: group by (namespace, kafka_cluster, group, rule) (polltune_advice{rule!="poll/interval-risk", severity!="info"})
          for: 1h
          labels:
            severity: info
          annotations:
            summary: polltune has advice for a consumer group.
            description: The advice {{ $labels.rule }} has stood for group {{ $labels.group }} for an hour. polltune's status page and log give the details.
            runbook: docs/runbooks.md#polltuneadvicestands

    - name: polltune.health
      rules:
        # An instance whose --sources leave Kafka out is not meant to see it.
        - alert: PolltuneBlind
          expr: |
            count by (namespace, kafka_cluster, job) (
              polltune_up == 0
              unless on (job, instance) (polltune_source_up unless on (job, instance) polltune_source_up{source="group"})
            )
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: polltune cannot read Kafka.
            description: Kafka does not answer {{ $value }} of the instances of {{ $labels.job }}, so they export no lag.
            runbook: docs/runbooks.md#polltuneblind

        - alert: PolltuneGroupUnreadable
          expr: max by (namespace, kafka_cluster, group) (polltune_group_up) == 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: polltune cannot read a group that it was told to watch.
            description: Group {{ $labels.group }} does not exist, or polltune may not describe it.
            runbook: docs/runbooks.md#polltunegroupunreadable

        # Jobs have any name, so polltune's targets are known by what they once exported.
        - alert: PolltuneDown
          expr: count by (namespace, kafka_cluster, job) (up == 0 and on (job, instance) last_over_time(polltune_up[6h]))
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: Prometheus cannot scrape polltune.
            description: Scrapes fail for {{ $value }} of the instances of {{ $labels.job }}.
            runbook: docs/runbooks.md#polltunedown
