package peer

import (
	"cmp"
	"context"
	"strconv"

	"github.com/warrenmq/warren/api/client"
	"github.com/warrenmq/warren/cmd/internal/bench"
	"github.com/warrenmq/warren/cmd/internal/bench/warren"
)

// GoClient starts a node, and drives it through package client with the default Config.
func (s *Site) GoClient(ctx context.Context) (bench.Broker, error) {
	node, err := s.Warren(ctx, Setup{})
	if err != nil {
		return nil, err
	}
	c, err := client.New(client.Config{URL: node.Server.URL})
	return goClient{server: node.Server, client: c}, err
}

// goClient is a broker and, once declared, its own topology, producer and consumer.
type goClient struct {
	*warren.Topology
	server warren.Server
	client *client.Client
	batch  int
}

func (g goClient) Declare(ctx context.Context, w bench.Workload) (bench.Topology, error) {
	if err := checkPlain(w); err != nil {
		return nil, err
	}
	topology, err := g.server.Declare(ctx, w)
	if err != nil {
		return nil, err
	}
	g.Topology, g.batch = topology.(*warren.Topology), w.Batch
	return g, nil
}

func (g goClient) Producer(context.Context) (bench.Producer, error) { return g, nil }

func (g goClient) Consumer(context.Context, int) (bench.Consumer, error) { return g, nil }

func (g goClient) Publish(ctx context.Context, route int, payloads [][]byte) error {
	messages := make([]client.Message, len(payloads))
	for i, payload := range payloads {
		messages[i] = client.Message{RoutingKey: strconv.Itoa(route), Payload: string(payload)}
	}
	_, err := g.client.PublishBatch(ctx, g.Exchange, messages)
	return err
}

func (g goClient) Consume(ctx context.Context, handle bench.Handler) error {
	err := g.client.Work(ctx, g.QueueName(0), func(_ context.Context, delivery *client.Delivery) error {
		if handle(delivery.Body()) {
			return nil
		}
		return client.ErrNotStarted
	}, client.WorkOptions{Prefetch: g.batch})
	return cmp.Or(err, ctx.Err())
}

func (goClient) Close() error { return nil }
