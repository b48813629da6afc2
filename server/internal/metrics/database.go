package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/warrenmq/warren/storage/catalog"
	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

// namedQueues is how many queues have series of their own.
const namedQueues = 200

// database reports figures that are the same on every node, and the use of this node's pool.
type database struct {
	db    *pg.DB
	store *catalog.Store
}

// Describe names nothing, which tells the registry that the set of series varies.
func (database) Describe(chan<- *prometheus.Desc) {}

type scrape chan<- prometheus.Metric

// report sends one figure. The labels are names and values in turn.
func (s scrape) report(kind prometheus.ValueType, name, help string, value float64, labels ...string) {
	named := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		named[labels[i]] = labels[i+1]
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("warren_"+name, help, nil, named), kind, value)
}

func (s scrape) gauge(name, help string, value int64, labels ...string) {
	s.report(prometheus.GaugeValue, name, help, float64(value), labels...)
}

func (s scrape) counter(name, help string, value int64, labels ...string) {
	s.report(prometheus.CounterValue, name, help, float64(value), labels...)
}

func (s scrape) depths(name, help string, t model.Totals, labels ...string) {
	for state, count := range t.ByState() {
		s.gauge(name, help, count, append([]string{"state", string(state)}, labels...)...)
	}
}

func (d database) Collect(metrics chan<- prometheus.Metric) {
	s := scrape(metrics)
	inUse, open, most := d.db.PoolUse()
	s.gauge("pool_connections_in_use", "This node's database connections that are at work.", int64(inUse))
	s.gauge("pool_connections_open", "This node's database connections.", int64(open))
	s.gauge("pool_connections_max", "The most database connections that this node's pool opens.", int64(most))

	const up = "Whether the database answered this scrape."
	stats, err := d.store.Stats(context.Background(), namedQueues)
	if err != nil {
		s.gauge("database_up", up, 0)
		return
	}
	s.gauge("database_up", up, 1)
	s.gauge("queues", "Queues in all vhosts.", stats.QueueCount)
	s.gauge("queues_omitted", "Queues that have no series of their own, because there are too many.", stats.OmittedQueues)
	s.gauge("channels", "Open channels in all vhosts.", stats.Channels)
	s.gauge("consumers", "Subscribed consumers in all vhosts.", stats.Consumers)
	s.depths("messages", "Messages in all queues.", stats.Totals)
	s.gauge("dead_letters_waiting", "Messages that have died and are yet to be routed.", stats.DeadLetters)
	s.gauge("outbox_messages", "Messages published from SQL that are yet to be routed.", stats.OutboxWaiting)
	s.gauge("outbox_kept_messages", "Messages published from SQL that were refused and will be tried again.", stats.OutboxRefused)
	s.report(prometheus.GaugeValue, "outbox_lag_seconds", "Age of the oldest message published from SQL that is yet to be routed.", stats.OutboxLagSeconds)
	s.report(prometheus.GaugeValue, "oldest_snapshot_age_seconds",
		"Age of the oldest transaction that holds vacuum back. Other roles' count only if Warren's has pg_read_all_stats.", stats.SnapshotAgeSeconds)
	s.gauge("oldest_snapshot_age_transactions", "Transactions since the oldest snapshot that holds vacuum back was taken.", stats.SnapshotAgeTransactions)

	for _, each := range stats.Queues {
		queue, labels := each.Queue, []string{"vhost", each.Vhost, "queue", each.Queue.Name}
		s.depths("queue_messages", "Messages in a queue.", queue.Totals, labels...)
		s.gauge("queue_consumers", "Subscribed consumers of a queue.", queue.Consumers, labels...)
		s.report(prometheus.GaugeValue, "queue_oldest_ready_age_seconds", "How long a queue's oldest ready or blocked message has waited.",
			float64(model.Or(queue.OldestReadyAgeMs, 0))/1000, labels...)
		for _, hold := range model.Holds {
			var held int64
			if hold == queue.HeldBy() {
				held = 1
			}
			s.gauge("queue_held", "Whether a queue is holding back its messages, by reason.", held, append([]string{"by", string(hold)}, labels...)...)
		}
		t := queue.Totals
		s.counter("queue_published_total", "Messages that have entered a queue.", t.Published, labels...)
		s.counter("queue_delivered_total", "Deliveries from a queue.", t.Delivered, labels...)
		s.counter("queue_acked_total", "Messages of a queue that were acked.", t.Acked, labels...)
		s.counter("queue_dead_lettered_total", "Messages that went on through a queue's dead-letter exchange.", t.DeadLettered, labels...)
		for reason, count := range map[string]int64{
			"rejected": t.Rejected, "expired": t.Expired, "maxlen": t.Maxlen, "purged": t.Purged, "deleted": t.Deleted, "moved": t.Moved,
		} {
			s.counter("queue_discarded_total", "Messages that left a queue without an ack or a dead letter, by reason.", count, append([]string{"reason", reason}, labels...)...)
		}
	}
}
