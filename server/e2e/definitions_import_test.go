package e2e

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
	"github.com/warrenmq/warren/storage/storagetest"
)

const (
	definitionsPath     = "/v1/definitions"
	definitionsSkipping = definitionsPath + "?skip_unsupported=true"
	definitionsNone     = `{"vhosts":0,"users":0,"permissions":0,"exchanges":0,"queues":0,"bindings":0}`
	definitionsNoChange = `{"created":` + definitionsNone + `,"updated":` + definitionsNone + `,"differing":` + definitionsNone + `,"changes":[]}`
)

func definitionsSample(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("../internal/definitions/testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func definitionsNode(t *testing.T) apitest.Client {
	t.Helper()
	t.Parallel()
	return apitest.New(t, servertest.Start(t).URL())
}

func definitionsRoute(v apitest.Client, exchange, message string, queues ...string) {
	v.Post(apitest.Exchange(exchange)+"/route", message).Want(200).Has(apitest.JSON{"queues": append([]string{}, queues...)})
}

func definitionsWarn(t *testing.T, answer *apitest.Response, fragments ...string) {
	t.Helper()
	var result struct{ Warnings []string }
	answer.Decode(&result)
	for _, fragment := range fragments {
		if !strings.Contains(strings.Join(result.Warnings, "\n"), fragment) {
			t.Errorf("no warning says %q: %q", fragment, result.Warnings)
		}
	}
}

// definitionsStay checks that a request leaves the export as it was.
func definitionsStay(t *testing.T, c apitest.Client, request func()) {
	t.Helper()
	before := c.Get(definitionsPath).Want(200).Body
	request()
	if after := c.Get(definitionsPath).Want(200).Body; !bytes.Equal(before, after) {
		t.Fatalf("the definitions changed from\n%s\nto\n%s", before, after)
	}
}

func definitionsCheckShop(shop apitest.Client) {
	definitionsRoute(shop, "orders", `{"routing_key":"order.created.card"}`, "audit.log", "orders.created", "orders.payment")
	definitionsRoute(shop, "orders", `{"routing_key":"invoice.sent","headers":{"format":"pdf","version":2}}`, "documents.pdf")
	definitionsRoute(shop, "orders", `{"routing_key":"invoice.sent","headers":{"format":"pdf","urgent":true}}`, "documents.urgent")
	definitionsRoute(shop, "orders", `{"routing_key":"other"}`, "unrouted")
	shop.Get("exchanges/audit").Has(`{"type":"fanout","internal":true}`)
	shop.Get("queues/orders.created").Has(`{"max_deliveries":6,"dead_letter_exchange":"orders.dlx","dead_letter_routing_key":"dead"}`)
	shop.Get("queues/orders.payment").Has(`{"single_active_consumer":true,"overflow":"reject-publish","message_ttl_ms":3600000}`)
	shop.Get("queues/documents.urgent").Has(`{"max_priority":10,"max_length":5000,"message_ttl_ms":600000,"dead_letter_exchange":"orders.dlx"}`)
}

func TestDefinitionsOfARabbitMQCluster(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	admin, file := node.admin, definitionsSample(t, "definitions-4.2.json")
	const counts = `{"vhosts":1,"users":6,"permissions":7,"exchanges":9,"queues":13,"bindings":17}`

	var dry, applied struct{ Changes, Warnings []string }
	definitionsStay(t, admin, func() {
		admin.Post(definitionsPath, file).Problem(422, "unsupported").Mentions("topic permission", "orders-svc")
		admin.Post(definitionsSkipping+"&dry_run=true", file).Want(200).Has(`{"dry_run":true,"created":` + counts + `}`).Decode(&dry)
	})
	answer := admin.Post(definitionsSkipping, file).Want(200).Has(`{"dry_run":false,"created":` + counts + `}`)
	if answer.Decode(&applied); len(applied.Changes) != 53 || fmt.Sprint(dry) != fmt.Sprint(applied) {
		t.Errorf("the dry run said\n%q\nand the import\n%q", dry, applied)
	}
	definitionsWarn(t, answer, "will not apply to later ones", "gets no rights", "well-known password")

	definitionsCheckShop(admin.In("shop"))
	definitionsRoute(admin, "amq.topic", `{"routing_key":"db.error"}`, "logs.all", "logs.errors")
	definitionsRoute(admin, "tasks", `{"routing_key":"sms"}`, "notifications")
	admin.Get("queues/scratch").Has(`{"durable":false}`)

	for user, password := range map[string]string{"alice": "s3cret-ä", "bob": "s3cret-ä", "orders-svc": "orders-pw-1", "legacy": "old-pw"} {
		node.nobody.Basic(user, password).Get("/v1/whoami").Want(200)
	}
	node.nobody.Basic("no-password", "").Get("/v1/whoami").Want(401)
	message := `{"routing_key":"order.created.eu","payload":1}`
	node.nobody.Basic("legacy", "old-pw").Post("exchanges/logs/publish", message).Want(200)
	node.nobody.Basic("legacy", "old-pw").Post("exchanges/tasks/publish", message).Want(403)
	node.nobody.Basic("orders-svc", "orders-pw-1").In("shop").Post("exchanges/orders/publish", message).Want(403)

	apitest.Eventually(t, "the old hash is replaced", func() bool {
		return !bytes.Contains(admin.Get(definitionsPath).Body, []byte("rabbit_password_hashing_md5"))
	})
	admin.Post(definitionsSkipping, file).Want(200).Has(definitionsNoChange).Has(`{"unchanged":{"users":6,"queues":13,"bindings":17}}`)
}

func TestDefinitionsOfOneVhost(t *testing.T) {
	c, file := definitionsNode(t), definitionsSample(t, "definitions-4.2-vhost.json")
	definitionsStay(t, c, func() {
		c.Post(definitionsPath+"?vhost=typo", file).Problem(404, "not_found").Mentions("typo")
		c.Get(definitionsPath+"?vhost=typo").Problem(404, "not_found")
		c.Post(definitionsPath+"?vhost=", file).Invalid("vhost")
		c.Post(definitionsPath, nil).Problem(400, "invalid_request").Mentions("empty")
	})
	c.Post(definitionsPath+"?vhost=default", file).Want(200).Has(`{"created":{"vhosts":0,"queues":8}}`)
	definitionsCheckShop(c)

	c.Put("/v1/vhosts/shop", nil).Want(201)
	answer := c.Post(definitionsPath+"?vhost=shop", definitionsSample(t, "definitions-4.2.json")).Want(200)
	definitionsWarn(t, answer.Has(`{"created":{"users":0,"queues":8}}`), `section "users"`, `vhost "default": left out`)
	definitionsCheckShop(c.In("shop"))
	c.Post(definitionsPath, file).Want(200).Has(definitionsNoChange)
}

func TestDefinitionsKeptByHand(t *testing.T) {
	c, file := definitionsNode(t), definitionsSample(t, "hand-kept.json")
	answer := c.Post(definitionsPath, file).Want(200).Has(`{"created":{"users":1,"permissions":1,"exchanges":2,"queues":2,"bindings":2}}`)
	definitionsWarn(t, answer, `there is no queue "retired"`, "no such user", "RabbitMQ named it", `"$comment"`)
	c.Post(definitionsPath, file).Want(200).Has(definitionsNoChange)

	// The retry loop comes back through the dead-letter exchange "".
	c.Publish("parcels", `{"routing_key":"parcel.new","payload":1}`)
	c.Post("queues/labels/reject", apitest.JSON{"delivery_tags": apitest.Tags(c.Take("labels")), "requeue": false}).Want(200)
	c.Post("queues/labels/get", `{"wait_ms":20000}`).Has(`{"deliveries":[{"deaths":[{"queue":"waiting"},{"queue":"labels"}]}]}`)
}

func TestDefinitionsMeetWhatExists(t *testing.T) {
	c := definitionsNode(t)
	c.DeclareExchange("events", `{"type":"topic"}`)
	c.DeclareQueue("jobs", `{"max_length":5,"max_priority":3}`)
	c.OpenChannel(nil).DeclareQueue("private", `{"exclusive":true}`)
	c.Put("/v1/users/root", `{"tags":["administrator"]}`).Want(201)
	c.Send("jobs", "kept")

	const alsoNew = `{"vhosts":[{"name":"new"}],`
	definitionsStay(t, c, func() {
		c.Post(definitionsPath, alsoNew+`"exchanges":[{"name":"events","type":"fanout"}],"queues":[{"name":"jobs"},{"name":"private","durable":false}]}`).
			Problem(409, "conflict").Mentions(`type is "topic" here and "fanout" in the file`, "max_priority is 3 here", "exclusive is true")
		c.Post(definitionsPath, alsoNew+`"bindings":[{"source":"events","destination":"private"}]}`).Problem(409, "conflict").Mentions("exclusive")
		c.Post(definitionsPath, alsoNew+`"bindings":[{"source":"amq.match","destination":"jobs","arguments":{"x-match":"some"}}]}`).
			Invalid("bindings").Mentions("amq.match", "x-match")
		// This one fails after the topology is written.
		for _, query := range []string{"", "?dry_run=true"} {
			c.Post(definitionsPath+query, alsoNew+`"queues":[{"name":"q"}],"users":[{"name":"root","tags":[]}]}`).
				Problem(409, "conflict").Mentions("no administrator")
		}
	})

	answer := c.Post(definitionsPath, `{"queues":[{"name":"jobs","arguments":{"x-max-priority":3,"x-max-length":9}}],
		"bindings":[{"source":"events","destination":"jobs","routing_key":"#"}]}`).Want(200)
	definitionsWarn(t, answer.Has(`{"created":{"bindings":1},"differing":{"queues":1},"unchanged":{"queues":0}}`), "max_length is 5 here and 9 in the file")
	c.Get("queues/jobs").Has(`{"max_length":5,"counts":{"ready":1}}`)
}

func TestDefinitionsNeverWidenAccess(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	admin := node.admin
	admin.Post(definitionsPath, `{"users":[{"name":"keyed","password":"old"},{"name":"admin","password_hash":"","tags":"administrator"}],
		"permissions":[{"user":"keyed","read":".*"},{"user":"admin"}]}`).Want(200).Has(`{"created":{"users":1},"unchanged":{"users":1}}`)
	node.nobody.Basic("keyed", "old").Get("queues").Want(200)

	answer := admin.Post(definitionsSkipping, definitionsSample(t, "unsupported.json")).Want(200)
	answer.Has(`{"created":{"users":3,"permissions":2},"updated":{"users":1,"permissions":1}}`)
	if bytes.Contains(answer.Body, []byte("shovel-secret")) {
		t.Errorf("the answer shows a shovel's password: %s", answer)
	}
	node.nobody.Basic("keyed", "old").Get("/v1/whoami").Want(401)
	keyed := node.nobody.Basic("keyed", "keyed-pw")
	keyed.Post("queues/jobs/get", nil).Want(403)
	keyed.In("streams").Get("queues").Want(200)
	node.nobody.Basic("almost", "almost-pw").Post("queues/jobs/get", nil).Want(403)
	node.nobody.Basic("plain", "plain-pw").Post("queues/jobs/get", nil).Want(200)
	admin.Get("/v1/users/exotic").Has(`{"has_password":false}`)

	admin.Post(definitionsPath, `{"permissions":[{"user":"plain","read":"^other$"}]}`).Want(200).Has(`{"updated":{"permissions":1}}`)
	node.nobody.Basic("plain", "plain-pw").Post("queues/jobs/get", nil).Want(403)
}

// Each import waits for those before it, so this does not also wait for other tests.
func TestDefinitionsImportedAtOnceOnTwoNodes(t *testing.T) {
	a, b := twoNodes(t, storagetest.URL(t))
	nodes := []apitest.Client{a, b}
	const queues = 600
	var queueEntries, bindingEntries []string
	for i := range queues {
		vhost := []string{"/", "new"}[i%2]
		queueEntries = append(queueEntries, fmt.Sprintf(`{"vhost":%q,"name":"q%d"}`, vhost, i))
		bindingEntries = append(bindingEntries, fmt.Sprintf(`{"vhost":%q,"source":"amq.direct","destination":"q%d","routing_key":"k%[2]d"}`, vhost, i))
	}
	file := `{"queues":[` + strings.Join(queueEntries, ",") + `],"bindings":[` + strings.Join(bindingEntries, ",") + `]}`
	for _, node := range nodes {
		node.Publish("amq.direct", `{"routing_key":"k0","payload":1}`).Has(`{"queue_count":0}`)
	}

	var created, listed atomic.Int64
	apitest.Together(t, 4, func(i int) {
		var result struct {
			Created struct{ Vhosts, Queues, Bindings int64 }
			Changes []string
		}
		var answer *apitest.Response
		apitest.Eventually(t, "the import's turn comes", func() bool {
			answer = nodes[i%2].Post(definitionsPath, file)
			return answer.Status != 503 // a wait for the others' locks ends after 4 s
		})
		answer.Want(200).Decode(&result)
		created.Add(result.Created.Vhosts + result.Created.Queues + result.Created.Bindings)
		listed.Add(int64(len(result.Changes)))
	})
	if created.Load() != 1+2*queues || listed.Load() != 1000 {
		t.Errorf("the imports created %d things and listed %d, want %d and 1000", created.Load(), listed.Load(), 1+2*queues)
	}
	for _, node := range nodes {
		node.Publish("amq.direct", `{"routing_key":"k0","payload":1}`).Has(`{"queue_count":1}`)
	}
}
