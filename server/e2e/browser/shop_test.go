//go:build browser

package browser

import (
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

// declareShop declares the topology of a small web shop.
func declareShop(v apitest.Client) {
	v.DeclareExchange("unmatched", `{"type":"fanout"}`)
	v.DeclareExchange("orders", `{"type":"topic","alternate_exchange":"unmatched"}`)
	v.DeclareExchange("notifications", `{"type":"fanout"}`)
	v.Post("bindings", `{"source":"orders","destination":"notifications","destination_type":"exchange","routing_key":"*.paid.*"}`).
		Want(http.StatusCreated)
	for _, queue := range []struct{ name, settings, exchange, key string }{
		{"analytics", `{"max_length":100000}`, "orders", "order.#"},
		{"email", `{}`, "notifications", ""},
		{"fraud-check", `{"max_priority":5}`, "orders", "order.created.*"},
		{"invoices", `{"max_deliveries":1,"lease_ms":600000}`, "orders", "order.paid.*"},
		{"shipping.eu", `{"retry_backoff":{"initial_ms":1000,"max_ms":60000}}`, "orders", "*.paid.eu"},
		{"shipping.us", `{}`, "orders", "*.paid.us"},
		{"sms", `{}`, "notifications", ""},
		{"unrouted", `{}`, "unmatched", ""},
	} {
		v.DeclareQueue(queue.name, queue.settings)
		v.Bind(queue.exchange, queue.name, queue.key)
	}
	v.Bind("orders", "invoices", "order.refunded.*")
}

// placeOrders publishes n of the shop's events.
func placeOrders(v apitest.Client, n int) {
	keys := []string{"order.paid.eu", "order.created.us", "order.paid.us", "order.created.eu", "order.refunded.eu"}
	messages := make([]JSON, n)
	for i := range messages {
		messages[i] = JSON{
			"routing_key": keys[i%len(keys)], "headers": JSON{"tenant": "acme"}, "message_id": fmt.Sprint("order-", 10400+i),
			"payload": JSON{"order": 10400 + i, "total": 19.5 + float64(i), "items": []string{fmt.Sprintf("A-%d", 113+i)}},
		}
	}
	v.Post("exchanges/orders/publish-batch", JSON{"messages": messages}).Want(http.StatusOK)
}

// trade gives the charts something to draw: half a minute of orders that swell and ebb, and workers at a steady pace.
func trade(v apitest.Client) {
	for step := range 64 {
		placeOrders(v, 30+int(20*math.Sin(float64(step)/6)))
		for queue, pace := range map[string]int{
			"analytics": 27, "email": 13, "fraud-check": 14, "invoices": 18, "shipping.eu": 8, "shipping.us": 5, "sms": 20,
		} {
			v.Receive(queue, JSON{"max_messages": pace, "auto_ack": true})
		}
		time.Sleep(450 * time.Millisecond)
	}
}
