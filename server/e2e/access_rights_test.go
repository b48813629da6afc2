package e2e

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
)

func TestAccessRights(t *testing.T) {
	t.Parallel()
	shared := startGuarded(t)
	run := func(name string, test func(t *testing.T, node guardedNode, admin apitest.Client)) {
		t.Run(name, func(t *testing.T) {
			node := shared
			node.t, node.nobody, node.admin = t, node.nobody.For(t), node.admin.For(t)
			test(t, node, node.admin.NewVhost())
		})
	}

	run("patterns match where they are anchored, and an empty one allows nothing", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		for pattern, status := range map[string]int{".*ord": 204, ".*": 204, "^ord": 403, "ord$": 403, ".*ORD": 403, "": 403, "^$": 403} {
			user := node.newMember(admin.Vhost(), apitest.JSON{"configure": pattern})
			user.Delete("queues/my-orders").Want(status)
		}
	})

	run("a refusal names what is lacking, and comes before a 404", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		user := node.newMember(admin.Vhost(), nil)
		user.Post("queues/missing/get", nil).Problem(403, "access_refused").Mentions("read", "missing", user.name)
		user.Post("exchanges/missing/publish", `{"payload":1}`).Problem(403, "access_refused").Mentions("write")
		user.Get("queues/missing").Problem(403, "access_refused")
		user.In("missing").Get("queues").Problem(403, "access_refused")
		user.Get("/v1/vhosts/missing").Problem(403, "access_refused")
		user.Get("/v1/users/missing/tokens").Problem(403, "access_refused")
	})

	run("settings that send messages elsewhere need the right to do so", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		admin.DeclareExchange("theirs", nil)
		user := node.newMember(admin.Vhost(), `{"configure":"^my","write":"^my","read":"^(my|theirs)"}`)
		user.Put("queues/my-q", `{"dead_letter_exchange":"theirs"}`).Want(403)
		user.Put("queues/my-q", `{"dead_letter_exchange":"amq.default"}`).Want(403)
		user.Post("queues", `{"dead_letter_exchange":"theirs"}`).Want(403)
		user.Put("exchanges/my-x", `{"alternate_exchange":"theirs"}`).Want(403)
		user.DeclareExchange("my-x", `{"alternate_exchange":"my-other"}`)
		user.Post("bindings", `{"source":"my-x","destination":"theirs","destination_type":"exchange"}`).Want(403)
		user.Post("bindings", `{"source":"theirs","destination":"my-x","destination_type":"exchange"}`).Want(201)

		admin.DeclareQueue("my-dying", `{"dead_letter_exchange":"theirs"}`)
		user.Put("queues/my-dying", `{"dead_letter_exchange":"theirs"}`).Want(200)
		user.Patch("queues/my-dying", `{"dead_letter_routing_key":"elsewhere"}`).Want(403)
	})

	run("a reader cannot stop an exchange with a full queue", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		const full = `{"max_length":1,"overflow":"reject-publish"}`
		admin.DeclareExchange("theirs", nil)
		user := node.newMember(admin.Vhost(), `{"configure":"^my","write":"^my","read":".*"}`)
		user.DeclareQueue("my-full", full)
		user.Post("bindings", `{"source":"theirs","destination":"my-full"}`).Want(403)
		user.DeclareQueue("my-later", nil)
		user.Bind("theirs", "my-later", "")
		user.Patch("queues/my-later", full).Want(403)
		user.Patch("queues/my-later", `{"max_bytes":1}`).Problem(403, "access_refused").Mentions("theirs")
		user.Patch("queues/my-later", `{"max_length":1,"expires_ms":3600000}`).Want(200).Has(`{"overflow":"drop-head"}`)
		user.Patch("queues/my-later", `{"expires_ms":null}`).Want(403)
		user.Patch("queues/my-later", `{"overflow":"reject-publish"}`).Want(403)
		user.Patch("queues/my-later", `{"overflow":"reject-publish","max_length":null}`).Want(200)

		admin.Bind("theirs", "my-full", "")
		user.Patch("queues/my-full", `{"max_length":2}`).Want(200)
	})

	run("a queue cannot stop an exchange through other exchanges either", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		const through = `{"source":"amq.fanout","destination":"my-first","destination_type":"exchange"}`
		user := node.newMember(admin.Vhost(), `{"configure":"^my","write":"^my","read":".*"}`)
		user.DeclareExchange("my-first", `{"alternate_exchange":"my-second"}`)
		user.DeclareExchange("my-second", nil)
		user.DeclareQueue("my-full", `{"max_length":1}`)
		user.Bind("my-second", "my-full", "")
		user.Post("bindings", through).Problem(403, "access_refused").Mentions("amq.fanout")

		user.Patch("queues/my-full", `{"overflow":"drop-head"}`).Want(200)
		user.Post("bindings", through).Want(201)
		user.Patch("queues/my-full", `{"overflow":null}`).Want(403)
		user.DeclareQueue("my-other", `{"max_length":1}`)
		user.Post("bindings", `{"source":"my-second","destination":"my-other"}`).Want(403)
	})

	run("a queue that the user has no right to is counted, and not named", func(t *testing.T, node guardedNode, admin apitest.Client) {
		admin.DeclareQueue("mine", nil)
		admin.DeclareQueue("secret", `{"max_length":2,"max_bytes":5}`)
		admin.Send("secret", 1, 2)
		admin.DeclareExchange("secret-source", nil)
		admin.Bind("secret-source", "mine", "")
		admin.Bind("amq.fanout", "mine", "")
		admin.Bind("amq.fanout", "secret", "")
		user := node.newMember(admin.Vhost(), `{"configure":"^mine$","write":"^amq\\.fanout$"}`)
		const path, one = "exchanges/amq.fanout/", `{"payload":1}`
		for _, answer := range []*apitest.Response{
			user.Post(path+"route", nil).Want(200).Has(`{"queues":["mine"],"queue_count":2}`),
			user.Post(path+"publish", one).Problem(429, "queue_full"),
			user.Post(path+"publish-raw", "1").Problem(429, "queue_full"),
			user.Post(path+"publish-batch", `{"messages":[`+one+`,`+one+`]}`).Problem(429, "queue_full"),
			user.Post(path+"call", one).Problem(429, "queue_full"),
			user.Post("transactions", `{"publish":[{"exchange":"amq.fanout","payload":1}]}`).Problem(429, "queue_full"),
			user.Post(path+"publish", `{"payload":"too long"}`).Problem(413, "too_large"),
			user.Patch("queues/mine", `{"max_length":1}`).Problem(403, "access_refused"),
		} {
			if strings.Contains(string(answer.Body), "secret") {
				t.Errorf("%v\nwant no word of what the user cannot see", answer)
			}
		}
		admin.Post(path+"route", nil).Has(`{"queues":["mine","secret"],"queue_count":2}`)
		admin.Post(path+"publish", one).Has(`{"queue":"secret"}`)
	})

	run("a new pattern must be anchored, and a stored one keeps its meaning", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		user := node.newMember(admin.Vhost(), nil)
		path := "permissions/" + user.name
		for _, right := range []string{"configure", "write", "read"} {
			admin.Put(path, obj{right: "orders"}).Invalid(right).Mentions("^orders$")
			admin.Put(path, obj{right: "^invoices$|orders"}).Invalid(right)
		}
		imported := obj{"user": user.name, "vhost": admin.Vhost(), "configure": "orders", "write": "", "read": ""}
		admin.Post("/v1/definitions", obj{"permissions": []obj{imported}}).Want(200)
		admin.Put(path, `{"configure":"orders","write":"","read":"^orders$"}`).Want(200)
		admin.Put(path, `{"write":"orders"}`).Invalid("write")
		user.DeclareQueue("secret-orders", nil)
	})

	run("a deleted user's channels close, and do not pass to the next of that name", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		user := node.newMember(admin.Vhost(), allRights)
		user.OpenChannel(obj{"timeout_ms": hourMs}).DeclareQueue("private", `{"exclusive":true}`)
		admin.Delete(userPath(user.name)).Want(204)
		admin.Get("channels").Has(`{"items":[]}`)
		admin.Await("queues", `{"items":[]}`)
	})

	run("publishing needs no right to the queues", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		admin.DeclareQueue("q", nil)
		node.newMember(admin.Vhost(), `{"write":"^amq\\.default$"}`).Send("q", 1)
		admin.Get("queues/q").Has(`{"counts":{"ready":1}}`)
	})

	run("a worker may answer a call and by that right nothing else", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		admin.DeclareQueue("quotes", nil)
		admin.Bind("amq.direct", "quotes", "")
		caller := node.newMember(admin.Vhost(), `{"write":"^amq\\.direct$"}`)
		worker := node.newMember(admin.Vhost(), `{"read":".*"}`)
		reply := caller.Post("exchanges/amq.direct/call", `{"payload":1,"wait_ms":1}`).Want(202).Text("reply_queue")
		const publish = "exchanges/amq.default/publish"
		worker.Post(publish, `{"routing_key":"quotes","payload":2}`).Want(403)
		worker.Post(publish, apitest.JSON{"routing_key": reply, "payload": 2, "headers": apitest.JSON{"CC": []string{"quotes"}}})
		admin.Get("queues/quotes").Has(`{"counts":{"ready":1}}`)
		worker.Publish("amq.default", apitest.JSON{"routing_key": reply, "payload": 2})
		worker.Post(apitest.Queue(reply)+"/get", nil).Want(403)
		caller.Take(reply)
	})

	run("lists and totals show only what the user has a right to", func(t *testing.T, node guardedNode, admin apitest.Client) {
		for _, name := range []string{"a-hidden", "b-mine", "c-hidden", "d-mine", "e-hidden"} {
			admin.DeclareQueue(name, nil)
			admin.DeclareExchange(name, nil)
			admin.Bind(name, name, "")
			admin.Send(name, 1)
		}
		admin.OpenChannel(nil).Consume("a-hidden", nil)
		user := node.newMember(admin.Vhost(), `{"read":"mine$"}`)
		for list, member := range map[string]string{"queues": "name", "exchanges": "name", "bindings": "source"} {
			first := user.Get(list + "?limit=1")
			names := append(first.Each("items", member), user.Get(list+"?cursor="+first.Text("next_cursor")).Each("items", member)...)
			if !slices.Equal(names, []string{"b-mine", "d-mine"}) {
				t.Errorf("%s: got %v", list, names)
			}
		}
		user.Get("consumers").Has(`{"items":[]}`)
		user.Get("channels").Has(`{"items":[]}`)
		user.Get("overview").Has(`{"queues":2,"exchanges":2,"consumers":0,"channels":0,"counts":{"ready":2,"unacked":0}}`)
		user.Get("/v1/vhosts").Has(apitest.JSON{"items": []apitest.JSON{{"name": admin.Vhost()}}})

		monitor := node.newUser("monitoring").In(admin.Vhost())
		monitor.Get("overview").Has(`{"queues":5}`)
		monitor.Get("queues/b-mine/messages").Want(403)
	})

	run("a channel is only its user's", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		admin.DeclareQueue("q", nil)
		channel := node.newMember(admin.Vhost(), allRights).OpenChannel(nil)
		for _, other := range []apitest.Client{node.newMember(admin.Vhost(), allRights).Client, admin} {
			other.Join(channel.ChannelID()).Post("queues/q/get", nil).Problem(403, "access_refused")
		}
		admin.Delete("channels/" + channel.ChannelID()).Want(204)
		channel.Post("queues/q/get", nil).Problem(410, "channel_closed")
	})

	run("vhosts share nothing", func(t *testing.T, node guardedNode, admin apitest.Client) {
		// One user has every right in both, so only the vhost keeps these apart.
		user, elsewhere := node.newMember(admin.Vhost(), allRights), admin.NewVhost()
		elsewhere.Put("permissions/"+user.name, allRights).Want(201)
		here, there := user.Client, user.In(elsewhere.Vhost())
		const keyed = `{"routing_key":"jobs","payload":"secret","dedup_key":"k"}`

		here.DeclareQueue("jobs", nil)
		there.DeclareQueue("jobs", nil)
		here.DeclareQueue("secret", nil)
		here.DeclareExchange("secret", nil)
		binding := here.Bind("amq.fanout", "jobs", "")
		here.Publish("amq.default", keyed)
		channel := here.OpenChannel(nil)
		delivery := channel.Take("jobs")
		stream := here.Consume("secret", nil)

		tags := apitest.JSON{"delivery_tags": apitest.Tags(delivery)}
		for _, settle := range []string{"ack", "reject", "release"} {
			there.Post("queues/jobs/"+settle, tags).Problem(409, "lease_lost")
		}
		there.Join(channel.ChannelID()).Post("queues/jobs/get", nil).Problem(410, "channel_closed")
		there.Get("channels/" + channel.ChannelID()).Want(410)
		there.Post("channels/"+channel.ChannelID()+"/recover", nil).Want(410)
		there.Delete("channels/" + channel.ChannelID()).Want(204)
		there.Delete("consumers/" + stream.Tag).Want(204)
		there.Delete("bindings/" + binding).Want(204)
		there.Delete("queues/secret").Want(204)
		there.Get("exchanges/secret").Want(404)
		there.Publish("amq.fanout", `{"payload":1}`).Has(`{"queue_count":0}`)
		offer(there, "secret", 1).Problem(422, "unroutable")
		there.Get("overview").Has(`{"queues":1,"consumers":0,"channels":0,"published_total":0,"counts":{"unacked":0}}`)
		for _, list := range []string{"queues", "exchanges", "bindings", "consumers", "channels", "queues/jobs/messages?state=unacked"} {
			if answer := there.Get(list).Want(200); bytes.Contains(answer.Body, []byte("secret")) {
				t.Errorf("%v\nshows the other vhost", answer)
			}
		}
		there.Publish("amq.default", keyed).Has(`{"duplicate":false}`)

		channel.Ack("jobs", delivery)
		here.Publish("amq.fanout", `{"payload":1}`).Has(`{"queue_count":1}`)
		here.Send("secret", 1)
		stream.Delivery()
	})

	run("rights do not outlive their vhost", func(_ *testing.T, node guardedNode, admin apitest.Client) {
		user := node.newMember(admin.Vhost(), allRights)
		user.Publish("amq.direct", `{"payload":1}`)
		admin.Delete("/v1/vhosts/" + admin.Vhost()).Want(204)
		admin.Put("/v1/vhosts/"+admin.Vhost(), nil).Want(201)
		user.Post("exchanges/amq.direct/publish", `{"payload":1}`).Want(403)
		admin.Get("permissions").Has(`{"items":[]}`)
	})
}
