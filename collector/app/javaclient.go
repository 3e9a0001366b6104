package app

import (
	"bytes"
	"strings"

	"github.com/polltune/polltune/model"
)

// javaMetric is one of the Java consumer's metrics. Times are in milliseconds unless named otherwise.
type javaMetric int

const (
	fetchTotal javaMetric = iota
	recordsTotal
	commitTotal
	incomingBytesTotal
	ioWaitNanosTotal
	// joinTotal exists only in the classic protocol's consumer.
	joinTotal
	// The metrics from here on are not counters.
	startTime
	recordsPerRequest
	fetchLatencyAvg
	fetchLatencyMax
	throttleAvg
	throttleMax
	pollIntervalAvg
	pollIntervalMax
	pollIdleRatio
	secondsSincePoll
	versionInfo
	javaMetrics
)

var javaMetricsByName = map[string]javaMetric{
	"fetch":                   fetchTotal,
	"records_consumed":        recordsTotal,
	"commit":                  commitTotal,
	"incoming_byte":           incomingBytesTotal,
	"io_wait_time_ns":         ioWaitNanosTotal,
	"join":                    joinTotal,
	"app_info_start_time_ms":  startTime,
	"records_per_request_avg": recordsPerRequest,
	"fetch_latency_avg":       fetchLatencyAvg,
	"fetch_latency_max":       fetchLatencyMax,
	"fetch_throttle_time_avg": throttleAvg,
	"fetch_throttle_time_max": throttleMax,
	"time_between_poll_avg":   pollIntervalAvg,
	"time_between_poll_max":   pollIntervalMax,
	"poll_idle_ratio_avg":     pollIdleRatio,
	"last_poll_seconds_ago":   secondsSincePoll,
	"version_info":            versionInfo,
}

// javaMetricNamed knows a metric under any exporter's name. For fetch-total these are
//
//	kafka_consumer_fetch_manager_fetch_total                   Micrometer; JMX exporter 0.x with rules
//	kafka_consumer_consumer_fetch_manager_metrics_fetch_total  JMX exporter 0.x without
//
// and the JMX exporter 1.x drops the _total from both.
func javaMetricNamed(name []byte) (javaMetric, bool) {
	name, ok := bytes.CutPrefix(name, []byte("kafka_consumer_"))
	if !ok {
		return startTime, string(name) == "kafka_app_info_start_time_ms"
	}
	for _, part := range [...]string{"consumer_", "fetch_manager_", "coordinator_", "metrics_"} {
		name = bytes.TrimPrefix(name, []byte(part))
	}
	metric, ok := javaMetricsByName[string(bytes.TrimSuffix(name, []byte("_total")))]
	return metric, ok
}

// javaClient is one consumer in one scrape.
type javaClient struct {
	values [javaMetrics]model.Maybe[float64]
	// topicRecords and topicRecordsPerRequest stand in for the client's own
	// series, which Micrometer removes once it finds those of the topics.
	topicRecords           map[string]float64
	topicRecordsPerRequest model.Maybe[float64]
	// topics is how many topics' series the record count was added up from.
	topics  int
	version string
	spring  bool
}

func (c *javaClient) add(s sample) {
	metric, ok := javaMetricNamed([]byte(s.name))
	if !ok || s.label("node_id", "nodeId", "nodeid", "partition") != "" {
		return
	}
	// An application may put a label "version" of its own on everything.
	if version := s.label("kafka_version"); version != "" && version != "unknown" {
		c.version = version
	} else if metric == versionInfo {
		c.version = s.label("version")
	}
	c.spring = c.spring || s.label("spring_id") != ""
	switch topic := s.label("topic"); {
	case topic == "":
		c.values[metric] = model.Some(s.value)
	case metric == recordsTotal:
		if c.topicRecords == nil {
			c.topicRecords = map[string]float64{}
		}
		// From 4.1 a topic a.b is also reported as a_b. Kafka lets no two topics differ only so.
		c.topicRecords[strings.ReplaceAll(topic, ".", "_")] = s.value
	case metric == recordsPerRequest:
		c.topicRecordsPerRequest = larger(c.topicRecordsPerRequest, model.Some(s.value))
	}
}

// foldTopics fills in from the topics' series what the client's own lack, and lets them go.
func (c *javaClient) foldTopics() {
	if !c.values[recordsTotal].Known {
		c.topics = len(c.topicRecords)
		for _, records := range c.topicRecords {
			c.values[recordsTotal] = model.Some(c.values[recordsTotal].Value + records)
		}
	}
	if !c.values[recordsPerRequest].Known {
		c.values[recordsPerRequest] = c.topicRecordsPerRequest
	}
	c.topicRecords = nil
}

// restartedSince reports whether this is another consumer under the same client id, or its
// counts are otherwise not comparable: a topic that Micrometer finds late brings all its past records.
func (c *javaClient) restartedSince(earlier *javaClient) bool {
	for metric := range startTime {
		if c.values[metric].Known && c.values[metric].Value < earlier.values[metric].Value {
			return true
		}
	}
	return c.values[startTime] != earlier.values[startTime] || (earlier.topics > 0 && c.topics != earlier.topics)
}

func (c *javaClient) seconds(metric javaMetric) model.Maybe[float64] {
	return model.Ratio(c.values[metric], model.Some(1000.0))
}

// larger returns the larger of those that are known.
func larger(a, b model.Maybe[float64]) model.Maybe[float64] {
	if !a.Known || (b.Known && b.Value > a.Value) {
		return b
	}
	return a
}

// plus is unknown if either part is.
func plus(a, b model.Maybe[float64]) model.Maybe[float64] {
	if !a.Known || !b.Known {
		return model.Maybe[float64]{}
	}
	return model.Some(a.Value + b.Value)
}
