package e2e

import (
	"fmt"
	"testing"
)

func TestDeclaringAnExchange(t *testing.T) {
	a, b := cluster(t)
	b.Get("exchanges/x").Problem(404, "not_found")
	created := a.DeclareExchange("x", nil).
		Has(`{"name":"x","type":"direct","durable":true,"auto_delete":false,"internal":false,"alternate_exchange":null}`)
	b.Get("exchanges/x").Want(200).Has(created.Body)
	b.Put("exchanges/x", `{"type":"direct","durable":true,"internal":null}`).Want(200).Has(created.Body)

	const settings = `{"type":"topic","durable":false,"auto_delete":true,"internal":true,"alternate_exchange":"x"}`
	a.DeclareExchange("y", settings).Has(settings)
	b.Put("exchanges/y", nil).Want(200).Has(settings)
}

func TestUnequalRedeclareOfAnExchangeConflicts(t *testing.T) {
	a, b := cluster(t)
	current := obj{"type": "topic", "durable": true, "auto_delete": false, "internal": false, "alternate_exchange": "one"}
	a.DeclareExchange("x", current)
	for field, value := range (obj{
		"type": "fanout", "durable": false, "auto_delete": true, "internal": true, "alternate_exchange": "two",
	}) {
		b.Put("exchanges/x", obj{field: value}).Problem(409, "conflict").
			Mentions(field, fmt.Sprint(value), fmt.Sprint(current[field]))
	}
	b.Get("exchanges/x").Has(current)
}

func TestChangingAnAlternateExchange(t *testing.T) {
	a, b := cluster(t)
	a.DeclareExchange("x", `{"type":"topic"}`)
	a.DeclareQueue("strays", nil)
	a.Bind("amq.fanout", "strays", "")
	const message = `{"routing_key":"k","payload":1}`
	b.Publish("x", message).Has(`{"queue_count":0}`)

	a.Patch("exchanges/x", `{"alternate_exchange":"amq.fanout"}`).Want(200).Has(`{"type":"topic","alternate_exchange":"amq.fanout"}`)
	b.Publish("x", message).Has(`{"queue_count":1}`)
	for _, field := range []string{"type", "durable", "auto_delete", "internal"} {
		a.Patch("exchanges/x", obj{field: nil, "alternate_exchange": nil}).Invalid(field).Mentions("cannot be changed")
	}
	for _, bad := range []any{"", "a\nb", 1} {
		a.Patch("exchanges/x", obj{"alternate_exchange": bad}).Invalid("alternate_exchange")
	}
	a.Patch("exchanges/x", `{}`).Want(200).Has(`{"alternate_exchange":"amq.fanout"}`)

	a.Patch("exchanges/x", `{"alternate_exchange":null}`).Want(200).Has(`{"alternate_exchange":null}`)
	b.Publish("x", message).Has(`{"queue_count":0}`)
	a.Patch("exchanges/missing", `{}`).Problem(404, "not_found")
}

func TestAnAlternateNeedsTheRightsOfABinding(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	admin := node.admin
	for _, name := range []string{"up", "x", "open", "stopping"} {
		admin.DeclareExchange(name, nil)
	}
	bindExchanges(t, admin, "up", "x", "")
	admin.DeclareQueue("small", `{"max_length":1}`)
	admin.Bind("stopping", "small", "")

	user := node.newMember("default", `{"configure":".*","read":".*","write":"^(x|open|stopping|amq.default)$"}`)
	user.Patch("exchanges/missing", `{"alternate_exchange":"up"}`).Problem(403, "access_refused")
	user.Patch("exchanges/x", `{"alternate_exchange":"open"}`).Want(200)
	for _, alternate := range []string{"stopping", "amq.default"} {
		user.Patch("exchanges/x", obj{"alternate_exchange": alternate}).Problem(403, "access_refused").Mentions(`"up"`)
	}
	admin.Get("exchanges/x").Has(`{"alternate_exchange":"open"}`)
	node.newMember("default", allRights).Patch("exchanges/x", `{"alternate_exchange":"stopping"}`).Want(200)
	node.newMember("default", `{"configure":"^x$"}`).Patch("exchanges/x", `{"alternate_exchange":null}`).Want(200)
}

func TestBuiltInExchangesAreProtected(t *testing.T) {
	a, _ := cluster(t)
	a.Put("exchanges/amq.mine", nil).Problem(403, "access_refused")
	a.Put("exchanges/amq.direct", `{"type":"direct"}`).Want(200)
	a.Put("exchanges/amq.direct", `{"type":"topic"}`).Problem(409, "conflict")
	for _, name := range []string{"amq.default", "amq.direct", "amq.missing"} {
		a.Delete("exchanges/"+name).Problem(403, "access_refused")
		a.Patch("exchanges/"+name, `{"alternate_exchange":"x"}`).Problem(403, "access_refused")
	}
	a.DeclareQueue("q", nil)
	a.Post("bindings", `{"source":"amq.default","destination":"q"}`).Problem(403, "access_refused")
	a.Post("bindings", `{"source":"amq.direct","destination":"amq.default","destination_type":"exchange"}`).
		Problem(403, "access_refused")
}

func TestDeletingAnExchangeTakesItsBindings(t *testing.T) {
	a, b := cluster(t)
	a.DeclareExchange("from", nil)
	a.DeclareExchange("to", nil)
	a.DeclareQueue("q", nil)
	a.Bind("from", "q", "")
	bindExchanges(t, a, "from", "to", "")
	b.Publish("from", `{"payload":1}`)

	b.Delete("exchanges/from?if_unused=true").Problem(409, "conflict")
	b.Delete("exchanges/to?if_unused=true").Want(204)
	a.Get("bindings").Has(`{"items":[{"destination":"q"}]}`)
	a.Delete("exchanges/from").Want(204)
	a.Delete("exchanges/from").Want(204)
	b.Get("bindings").Has(`{"items":[]}`)
	b.Post("exchanges/from/publish", `{"payload":2}`).Problem(404, "not_found").Mentions("from")

	a.DeclareExchange("from", nil)
	b.Publish("from", `{"payload":3}`).Has(`{"queue_count":0}`)
	wantReady(t, b, "q", "1")
}

func TestInternalExchangeTakesMessagesOnlyFromInside(t *testing.T) {
	a, b := cluster(t)
	a.DeclareExchange("inner", `{"type":"fanout","internal":true}`)
	a.DeclareExchange("outer", `{"alternate_exchange":"inner"}`)
	a.DeclareQueue("q", nil)
	a.DeclareQueue("work", `{"dead_letter_exchange":"inner"}`)
	a.Bind("inner", "q", "")
	bindExchanges(t, a, "amq.fanout", "inner", "")

	b.Post("exchanges/inner/publish", `{"payload":0}`).Problem(403, "access_refused")
	b.Post("transactions", `{"publish":[{"exchange":"inner","payload":0}]}`).Problem(403, "access_refused")
	b.Publish("amq.fanout", `{"payload":1}`)
	b.Publish("outer", `{"payload":2}`)
	b.Send("work", 3)
	refuse(t, b, "work", b.Take("work"))
	awaitReady(t, a, "q", "1 2 3")
}

func TestAutoDeleteExchangeGoesWithItsLastBinding(t *testing.T) {
	a, b := cluster(t)
	for _, name := range []string{"unbound", "upstream", "x", "destination"} {
		a.DeclareExchange(name, `{"auto_delete":true}`)
	}
	a.DeclareQueue("q", nil)
	a.DeclareQueue("r", nil)
	first := a.Bind("x", "q", "")
	a.Bind("x", "r", "")
	bindExchanges(t, a, "upstream", "x", "")

	b.Delete("bindings/" + bindExchanges(t, a, "amq.direct", "destination", "")).Want(204)
	b.Delete("bindings/" + first).Want(204)
	a.Get("exchanges/x").Want(200)
	b.Delete("queues/r").Want(204)
	for name, status := range map[string]int{"unbound": 200, "destination": 200, "x": 404, "upstream": 404} {
		a.Get("exchanges/" + name).Want(status)
	}

	b.Delete("bindings/" + a.Bind("unbound", "q", "")).Want(204)
	a.Post("exchanges/unbound/publish", `{"payload":1}`).Problem(404, "not_found")
}
