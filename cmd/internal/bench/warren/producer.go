package warren

import (
	"context"
	"math/rand/v2"
	"strconv"

	"github.com/warrenmq/warren/cmd/internal/bench"
)

type producer struct {
	link
	singlePath, batchPath string
	// afterKey is the text of a message between its routing key and its payload.
	afterKey string
	keys     int
	body     []byte
}

// Producer implements bench.Topology.
func (t *Topology) Producer(context.Context) (bench.Producer, error) {
	p := &producer{
		link:       t.nextLink(),
		keys:       t.workload.Keys,
		singlePath: t.server.Path("exchanges", t.Exchange, "publish"),
		batchPath:  t.server.Path("exchanges", t.Exchange, "publish-batch"),
		afterKey:   `","payload":"`,
	}
	if t.workload.Transient {
		p.afterKey = `","persistent":false,"payload":"`
	}
	return p, nil
}

func (p *producer) Publish(ctx context.Context, route int, payloads [][]byte) error {
	path := p.singlePath
	if len(payloads) == 1 {
		p.body = p.appendMessage(p.body[:0], route, payloads[0])
	} else {
		path = p.batchPath
		p.body = append(p.body[:0], `{"messages":[`...)
		for _, payload := range payloads {
			p.body = append(p.appendMessage(p.body, route, payload), ',')
		}
		p.body = append(p.body[:len(p.body)-1], "]}"...)
	}
	_, err := p.post(ctx, path, p.body)
	return err
}

func (p *producer) appendMessage(body []byte, route int, payload []byte) []byte {
	body = strconv.AppendInt(append(body, `{"routing_key":"`...), int64(route), 10)
	if p.keys > 0 {
		body = strconv.AppendInt(append(body, `","ordering_key":"customer-`...), int64(rand.N(p.keys)), 10)
	}
	return append(append(append(body, p.afterKey...), payload...), `"}`...)
}
