package e2e

import (
	"bytes"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

func TestDefinitionsSurviveAnExportAndImport(t *testing.T) {
	source := definitionsNode(t)
	queues := map[string]string{
		"plain":   `{"lease_ms":30000,"overflow":"drop-head","max_deliveries":null}`,
		"flow":    `{"paused":true,"max_unacked":5,"max_unacked_per_key":3,"rate_limit":{"messages":100,"per_ms":60000}}`,
		"limited": `{"max_deliveries":1,"lease_ms":100,"max_length":0,"message_ttl_ms":0,"dead_letter_exchange":"amq.default","dead_letter_routing_key":""}`,
		`ü/"all" 'of' \them`: `{"durable":false,"auto_delete":true,"single_active_consumer":true,"max_priority":32,"expires_ms":3600000,
			"max_bytes":9007199254740993,"overflow":"reject-publish","max_deliveries":7,
			"retry_backoff":{"initial_ms":10,"multiplier":1.5,"max_ms":99},"dead_letter_exchange":"missing"}`,
	}
	const exchange = `{"type":"headers","durable":false,"auto_delete":true,"internal":true,"alternate_exchange":"amq.fanout"}`
	vhosts := []string{"default", "/"}
	generated := map[string]string{}
	source.Put("/v1/vhosts/%2F", nil).Want(201)
	source.Put("/v1/users/ann", `{"password":"ann's password","tags":["administrator","team-a"]}`).Want(201)
	for _, vhost := range vhosts {
		v := source.In(vhost)
		for name, settings := range queues {
			v.DeclareQueue(name, settings)
		}
		v.DeclareExchange("by-header", exchange)
		v.Post("bindings", `{"source":"by-header","destination":"plain","arguments":{"big":12345678901234567890123,"any":null,"nul":"\u0000"}}`).Want(201)
		v.Post("bindings", `{"source":"amq.topic","destination":"by-header","destination_type":"exchange","routing_key":"a.#"}`).Want(201)
		generated[vhost] = v.Post("queues", nil).Want(201).Text("name")
		v.Bind("amq.fanout", generated[vhost], "")
		v.Put("permissions/ann", `{"configure":"^a\\.","write":"","read":".*"}`).Want(201)
	}
	bindings := source.Get("bindings").Want(200).Body
	file := source.Get(definitionsPath).Want(200).Body

	definitionsStay(t, source, func() {
		channel := source.OpenChannel(nil)
		channel.DeclareQueue("private", `{"exclusive":true}`)
		channel.Bind("amq.direct", "private", "k")
		source.Post("exchanges/amq.default/call", `{"routing_key":"plain","payload":1,"wait_ms":1}`).Want(202)
	})
	for _, query := range []string{"", "?update=true"} {
		source.Post(definitionsPath+query, file).Want(200).Has(definitionsNoChange)
	}

	node := startGuarded(t)
	node.admin.Post(definitionsPath, file).Want(200)
	target := node.nobody.Basic("ann", "ann's password")
	target.Delete("/v1/users/admin").Want(204)
	if again := target.Get(definitionsPath).Want(200).Body; !bytes.Equal(again, file) {
		t.Errorf("the export\n%s\ncame back as\n%s", file, again)
	}
	for _, vhost := range vhosts {
		v := target.In(vhost)
		for name, settings := range queues {
			v.Get(apitest.Queue(name)).Has(settings)
		}
		v.Get("exchanges/by-header").Has(exchange)
		definitionsRoute(v, "amq.fanout", `{}`, generated[vhost])
		v.Get("permissions/ann").Has(`{"configure":"^a\\.","write":"","read":".*"}`)
	}
	target.Get("bindings").Has(bindings)
}

func TestDefinitionsExportOfOneVhost(t *testing.T) {
	c := definitionsNode(t)
	c.Put("/v1/users/ann", nil).Want(201)
	c.Put("permissions/ann", nil).Want(201)
	c.DeclareQueue("jobs", `{"max_deliveries":3,"dead_letter_exchange":"amq.default"}`)
	c.Get(definitionsPath).Has(`{"vhosts":[{"name":"/"}],"queues":[{"vhost":"/"}],"permissions":[{"vhost":"/"}],"exchanges":[]}`)

	other := c.NewVhost()
	other.DeclareQueue("elsewhere", nil)
	file := c.Get(definitionsPath + "?vhost=default").Want(200).Has(`{"original_vhost_name":"/","users":null,"permissions":null,"vhosts":null,
		"queues":[{"name":"jobs","vhost":null,"arguments":{"x-queue-type":"quorum","x-delivery-limit":2,"x-dead-letter-exchange":""}}]}`)
	c.Post(definitionsPath+"?vhost="+other.Vhost(), file.Body).Want(200).Has(`{"warnings":[]}`)
	other.Get("queues/jobs").Has(`{"max_deliveries":3,"dead_letter_exchange":"amq.default"}`)
}
