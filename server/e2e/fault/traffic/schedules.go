//go:build fault || compat

package traffic

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/e2e/fault/history"
)

const scheduleCount, tickEvery = 4, time.Second

// declareSchedules makes schedules whose payloads are their names.
func (tr *Traffic) declareSchedules() {
	for i := range scheduleCount {
		name := "every-second-" + strconv.Itoa(i)
		var made api.Schedule
		tr.admin.Put("schedules/"+name, apitest.JSON{
			"every_ms": tickEvery.Milliseconds(), "exchange": "amq.default", "message": apitest.JSON{"routing_key": ticked, "payload": name},
		}).Want(http.StatusCreated).Decode(&made)
		tr.schedules = append(tr.schedules, history.Schedule{Name: name, Every: tickEvery, First: made.NextAt})
	}
}

// endSchedules deletes each schedule once it has ticked after the faults, or has had time enough to.
func (tr *Traffic) endSchedules(calm time.Time) {
	for i, s := range tr.schedules {
		for !tr.recorder.HasTicked(s.Name, calm) && time.Since(calm) < drainPatience {
			time.Sleep(retryPause)
		}
		tr.admin.Delete("schedules/" + s.Name).Want(http.StatusNoContent)
		tr.schedules[i].Calm = calm
	}
}

// takingTicks tries each ack once. If that fails, the same message comes again.
func takingTicks(_ context.Context, c client, _ *rand.Rand) error {
	var result api.GetResult
	err := c.call("queues/"+ticked+"/get", api.GetRequest{MaxMessages: new(batchSize), WaitMs: new(int64(waitMs))}, &result)
	if err != nil || len(result.Deliveries) == 0 {
		return err
	}
	for _, delivery := range result.Deliveries {
		if delivery.CorrelationID == nil { // a probe's message has one
			c.recordTick(delivery)
		}
	}
	return c.call("queues/"+ticked+"/ack", api.AckRequest{DeliveryTags: apitest.Tags(result.Deliveries...)}, new(struct{}))
}

func (c client) recordTick(delivery api.Delivery) {
	var (
		schedule string
		headers  struct {
			At time.Time `json:"x-scheduled-at"`
		}
	)
	if c.decode(delivery.Payload, &schedule) == nil && c.decode(delivery.Headers, &headers) == nil {
		c.recorder.Ticked(history.Tick{Schedule: schedule, MessageID: delivery.MessageID, At: headers.At, Published: delivery.PublishedAt})
	}
}
