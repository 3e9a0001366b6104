//go:build realkafka && long && linux

package product

import (
	"strings"
	"testing"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

// Each consumer stays, so that the later ones are picked from among more and more groups on one host.
func TestRealPIDInEachLanguage(t *testing.T) {
	python, js, oldJS := testbed.KafkaPython(t), testbed.KafkaJS(t, "2.2.4"), testbed.KafkaJS(t, "1.16.0")
	sarama, franz := testbed.GoClient(t, "sarama"), testbed.GoClient(t, "franz-go")
	testbed.InPod(t, func() {
		cluster := testbed.Start(t, testbed.Options{})
		cluster.CreateTopic("orders", 3, nil)
		cluster.Produce(traffic.Config{Topic: "orders", Rate: 50})
		for _, row := range []struct {
			group   string
			client  model.Client
			command []string
		}{
			{"python-a", model.KafkaPython, python},
			// Its heartbeats have the size of the first one's, so only the times of their commits differ.
			{"python-b", model.KafkaPython, python},
			{"kafkajs-2", model.KafkaJS, js},
			{"kafkajs-1", model.KafkaJS, append(oldJS, "--group", "kafkajs-1")},
			{"sarama", model.Sarama, sarama},
			{"franz-go", model.FranzGo, franz},
		} {
			oracle := cluster.StartOracle(consumerOfOrders(row.group), row.command...)
			t.Run(row.group, func(t *testing.T) { wantFound(t, adviseByPID(t, oracle), row.group, row.client) })
		}
		modern := consumerOfOrders("kip-848")
		modern.Members, modern.Properties = 2, testbed.Properties{"group.protocol": "consumer"}
		java := cluster.Java(modern, testbed.Launch{JVMArgs: quickJVM, Prefix: []string{"sh", "-c", `"$@"; exit`, "sh"}})
		t.Run("java under a shell", func(t *testing.T) { wantFound(t, adviseByPID(t, java), "kip-848", model.Java) })
	})
}

func TestRealPIDWhereNoBrokerAnswers(t *testing.T) {
	testbed.InPod(t, func() {
		cluster := testbed.Start(t, testbed.Options{TLS: true, Properties: testbed.Properties{"ssl.client.auth": "required"}})
		cluster.CreateTopic("orders", 3, nil)
		cluster.Produce(traffic.Config{Topic: "orders", Rate: 100})
		consumer, files, address := consumerOfOrders("mutual"), cluster.Certificates, cluster.Listener(testbed.TLS)[0]
		consumer.Properties = testbed.Properties{
			"bootstrap.servers": address, "security.protocol": "ssl",
			"ssl.ca.location": files.CA, "ssl.certificate.location": files.ClientCert, "ssl.key.location": files.ClientKey,
		}
		report := adviseByPID(t, cluster.Librdkafka(consumer, testbed.Launch{}))
		if len(report.Groups) != 0 || report.Pod == nil || !strings.Contains(strings.Join(report.Notes, " "), address) {
			t.Errorf("want the connections' figures and the address, got %+v", report)
		}
		t.Log(clitest.Run(t, "advise", "--pid", "auto", "--for", "1s").Stdout)
		sidecar := clitest.Start(t, "--pid", "auto", "--interval", "300ms")
		sidecar.Await("the connections' figures", func() bool { return strings.Contains(sidecar.Get("/advice"), "fetches_per_second") })
	})
}
