//go:build unix

package testbed

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/polltune/polltune/test/must"
)

// KillAll ends every broker at once.
func (c *Cluster) KillAll() {
	for _, broker := range c.Brokers {
		broker.Kill()
	}
}

// StartAll starts every broker again after KillAll. One alone could not start, for want of a quorum.
func (c *Cluster) StartAll() {
	for _, broker := range c.Brokers {
		broker.launch()
	}
	for _, broker := range c.Brokers {
		broker.await(len(c.Brokers))
	}
}

// MoveLeaders hands each partition of a replicated topic to another broker.
func (c *Cluster) MoveLeaders(topic string) {
	c.t.Helper()
	ctx := c.t.Context()
	partitions := func() kadm.PartitionDetails {
		client := c.Client()
		defer client.Close()
		metadata, err := kadm.NewClient(client).Metadata(ctx, topic)
		must.Succeed(c.t, err)
		return metadata.Topics[topic].Partitions
	}
	var order kadm.AlterPartitionAssignmentsReq
	var all kadm.TopicsSet
	for number, partition := range partitions() {
		next := slices.Index(partition.Replicas, partition.Leader) + 1
		order.Assign(topic, number, slices.Concat(partition.Replicas[next:], partition.Replicas[:next]))
		all.Add(topic, number)
	}
	altered, err := c.Admin.AlterPartitionAssignments(ctx, order)
	must.Succeed(c.t, err)
	must.Succeed(c.t, altered.Error())
	Eventually(c.t, "the leaders of "+topic+" to move", func() bool {
		// An election fails until the new leader is in sync, and the leaders tell when it has not.
		_, _ = c.Admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, all)
		return !slices.ContainsFunc(partitions().Sorted(), func(p kadm.PartitionDetail) bool { return p.Leader != order[topic][p.Partition][0] })
	})
}

// Rotate replaces every file with one under a new authority. Brokers read theirs when they start.
func (c *Cluster) Rotate() {
	c.t.Helper()
	old, fresh := c.Certificates, NewCertificates(c.t)
	for _, path := range []string{old.CA, old.ClientCert, old.ClientKey, old.TrustStore, old.ClientKeyStore, old.brokerKeyStore} {
		must.Succeed(c.t, os.Rename(filepath.Join(filepath.Dir(fresh.CA), filepath.Base(path)), path))
	}
	old.Config = fresh.Config
}
