package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// warrenSeries returns Warren's own series, by name and labels as they are written, without the prefix.
func warrenSeries(t *testing.T, client apitest.Client) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(string(client.Get("/metrics").Want(200).Body)) {
		line, ours := strings.CutPrefix(strings.TrimSpace(line), "warren_")
		if !ours {
			continue
		}
		end := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseFloat(line[end+1:], 64)
		if err != nil {
			t.Fatal(err)
		}
		series[line[:end]] = value
	}
	return series
}

func TestMetricsTellWhatHappened(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	_, client := ownNode(t, database)
	client.DeclareQueue("jobs", `{"dead_letter_exchange":"amq.default","dead_letter_routing_key":"a \"quoted\" name"}`)
	client.DeclareQueue(`a "quoted" name`, `{"max_length":1,"overflow":"reject-publish"}`)
	client.Send("jobs", "acked", "rejected", "unacked", "ready", "ready")
	client.Publish("amq.default", `{"routing_key":"jobs","payload":"delayed","delay_ms":600000}`).Want(200)
	client.Publish("amq.direct", `{"payload":"unroutable"}`).Want(200)
	client.Ack("jobs", client.Take("jobs"))
	client.Post("queues/jobs/reject", apitest.JSON{"delivery_tags": apitest.Tags(client.Take("jobs")), "requeue": false}).Want(200)
	client.Take("jobs")
	client.Await(apitest.Queue(`a "quoted" name`), `{"counts":{"ready":1}}`)
	openSQL(t, database).run(`SELECT warren.publish('amq.default', 'a "quoted" name', '"kept, since the queue is full"')`)
	apitest.Eventually(t, "the outbox keeps a message", func() bool { return warrenSeries(t, client)["outbox_kept_messages"] == 1 })
	openSQL(t, database).run(`BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM warren.ready`)

	const ack = `method="POST",route="/v1/vhosts/{vhost}/queues/{name}/ack"`
	series := warrenSeries(t, client)
	for name, want := range map[string]float64{
		`messages_published_total`:              6,
		`messages_unroutable_total`:             1,
		`messages_delivered_total`:              3,
		`messages_acked_total`:                  1,
		`messages_rejected_total`:               1,
		`dead_letters_total{reason="rejected"}`: 1,
		`messages{state="ready"}`:               3,
		`outbox_messages`:                       1,
		`pool_connections_max`:                  16,
		`database_up`:                           1,

		`queue_messages{queue="jobs",state="ready",vhost="default"}`:              2,
		`queue_messages{queue="jobs",state="unacked",vhost="default"}`:            1,
		`queue_messages{queue="jobs",state="delayed",vhost="default"}`:            1,
		`queue_messages{queue="a \"quoted\" name",state="ready",vhost="default"}`: 1,
		`http_requests_total{` + ack + `,status="200"}`:                           1,
		`http_request_duration_seconds_count{` + ack + `}`:                        1,
	} {
		if series[name] != want {
			t.Errorf("%s is %v, want %v", name, series[name], want)
		}
	}
	for _, name := range []string{
		`queue_oldest_ready_age_seconds{queue="jobs",vhost="default"}`, "outbox_lag_seconds", "oldest_snapshot_age_seconds", "pool_connections_open",
	} {
		if series[name] <= 0 {
			t.Errorf("%s is %v, want more than 0", name, series[name])
		}
	}
	requireDocumented(t, series)
}

// requireDocumented holds the metrics and docs/production/monitoring.md to each other.
func requireDocumented(t *testing.T, series map[string]float64) {
	page, err := os.ReadFile("../../docs/production/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	served, documented := map[string]bool{}, map[string]bool{}
	suffix := regexp.MustCompile(`(_bucket|_sum|_count)?(\{.*)?$`)
	for name := range series {
		served[suffix.ReplaceAllString(name, "")] = true
	}
	for _, match := range regexp.MustCompile(`\bwarren_([a-z_]+)`).FindAllStringSubmatch(string(page), -1) {
		name := suffix.ReplaceAllString(match[1], "")
		if documented[name] = true; !served[name] {
			t.Errorf("docs/production/monitoring.md names warren_%s, which is not served", name)
		}
	}
	for name := range served {
		if !documented[name] {
			t.Errorf("docs/production/monitoring.md lacks warren_%s", name)
		}
	}
}

func TestClientsCannotMakeMetricsGrowWithoutBound(t *testing.T) {
	t.Parallel()
	client := apitest.New(t, servertest.Start(t).URL())
	const namedQueues = 200
	made := 0
	seriesAfter := func(queues int) int {
		var definitions []apitest.JSON
		for range queues {
			made++
			definitions = append(definitions, apitest.JSON{"vhost": "default", "name": fmt.Sprint("q", made), "durable": true})
		}
		client.Post("/v1/definitions", apitest.JSON{"queues": definitions}).Want(200)
		client.In(fmt.Sprint("v", made)).Get(fmt.Sprint("queues/q", made)).Want(404)
		client.Get(fmt.Sprint("/v1/path", made)).Want(404)
		client.Do("M"+strings.Repeat("X", made%100), "queues", nil)
		warrenSeries(t, client) // a scrape is a request too
		return len(warrenSeries(t, client))
	}
	if before, after := seriesAfter(namedQueues), seriesAfter(20); after != before {
		t.Errorf("more queues, vhosts, paths and methods took the series from %d to %d", before, after)
	}
}

func TestStuckAndParkedQueuesKeepTheirMetricsAmongFullerOnes(t *testing.T) {
	t.Parallel()
	client := apitest.New(t, servertest.Start(t).URL())
	client.DeclareQueue("stuck", nil)
	client.Send("stuck", 1)
	var queues, bindings []obj
	for i := range 250 {
		queues = append(queues, obj{"name": fmt.Sprint("busy-", i)})
		bindings = append(bindings, obj{"source": "amq.fanout", "destination": fmt.Sprint("busy-", i)})
	}
	client.Post("/v1/definitions", obj{"queues": queues, "bindings": bindings}).Want(200)
	client.Post("exchanges/amq.fanout/publish-batch", `{"messages":[{"payload":1},{"payload":2}]}`).Want(200)
	client.Send("busy-249", 3)
	client.DeclareQueue("parked", nil)
	client.Send("parked", 1)
	settle(client, "parked", "reject", obj{"park": true}, client.Take("parked")).Want(200)

	series := warrenSeries(t, client)
	for name, want := range map[string]float64{
		`queue_messages{queue="stuck",state="ready",vhost="default"}`:    1,
		`queue_messages{queue="parked",state="dead",vhost="default"}`:    1,
		`queue_messages{queue="busy-249",state="ready",vhost="default"}`: 3,
		`queues_omitted`: 52,
	} {
		wantEqual(t, name, series[name], want)
	}
}
