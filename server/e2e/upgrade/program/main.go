//go:build compat

// Program uses the Go client as the release's manual shows. The upgrade suite builds it with the release's client.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/api/client"
)

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	c := must(client.New(client.Config{URL: os.Getenv("WARREN_URL"), Token: os.Getenv("WARREN_TOKEN")}))
	must(c.DeclareQueue(ctx, "jobs", api.DeclareQueueRequest{MaxDeliveries: new(5)}))
	must(c.DeclareExchange(ctx, "orders", api.DeclareExchangeRequest{Type: new(api.ExchangeTypeTopic)}))
	must(c.Bind(ctx, api.BindRequest{Source: "orders", Destination: "jobs", RoutingKey: new("order.*")}))
	publish(ctx, c)
	work(ctx, c)
	subscribe(ctx, c)
	call(ctx, c)
}

func publish(ctx context.Context, c *client.Client) {
	for range 2 {
		result := must(c.Publish(ctx, "orders", client.Message{RoutingKey: "order.paid", Payload: 1, DedupKey: "order-1"}))
		fmt.Println("duplicate:", result.Duplicate)
	}
	_, err := c.Publish(ctx, "orders", client.Message{RoutingKey: "refund.sent", Mandatory: true})
	fmt.Println("unroutable:", errors.Is(err, client.ErrUnroutable))
}

func work(ctx context.Context, c *client.Client) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	check(c.Work(ctx, "jobs", func(_ context.Context, d *client.Delivery) error {
		fmt.Printf("worked on %s, delivery %d\n", d.Body(), d.DeliveryCount)
		if d.DeliveryCount == 1 {
			return errors.New("not yet")
		}
		stop()
		return nil
	}, client.WorkOptions{}))
}

func subscribe(ctx context.Context, c *client.Client) {
	publisher := c.NewPublisher(client.DefaultExchange)
	for _, payload := range []int{2, 3} {
		check(publisher.Publish(ctx, client.Message{RoutingKey: "jobs", Payload: payload}, func(_ api.PublishResult, err error) { check(err) }))
	}
	check(publisher.Close(ctx))

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	check(c.Subscribe(ctx, "jobs", func(_ context.Context, d *client.Delivery) error {
		fmt.Printf("streamed %s\n", d.Body())
		if string(d.Body()) == "3" {
			stop()
		}
		return nil
	}, client.WorkOptions{}))
}

func call(ctx context.Context, c *client.Client) {
	go func() {
		check(c.Work(ctx, "jobs", func(ctx context.Context, d *client.Delivery) error {
			return c.Reply(ctx, d, client.Message{Payload: strings.ToUpper(string(d.Body()))})
		}, client.WorkOptions{}))
	}()
	fmt.Printf("reply: %s\n", must(c.Call(ctx, client.DefaultExchange, client.Message{RoutingKey: "jobs", Payload: "hello"})).Body())
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
