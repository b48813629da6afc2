package e2e

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/warrenmq/warren/api"
	"github.com/warrenmq/warren/server/e2e/apitest"
)

func TestJSONPayloadComesBackAsTheSameText(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", obj{"lease_ms": hourMs})
	a.DeclareQueue("streamed", nil)
	stream := b.Consume("streamed", `{"auto_ack":true}`)
	for _, payload := range []string{
		`9007199254740993`, `1.10`, `-0`, `[1e999]`, `null`, `true`, `""`, `{}`, `[]`, `"<"`, `"\u0000"`, `"null"`,
		`{"z":9007199254740993,"a":[1.10,"<","\u0000"],"z":"é\u00e9"}`, `{ "spaced" : [ 1, 2 ] }`,
		`["` + strings.Repeat("long", 1000) + `",1.10]`,
	} {
		a.Publish("amq.default", `{"routing_key":"q","headers":{"CC":["streamed"]},"payload":`+payload+`}`)
		var peeked api.MessageList
		b.Get("queues/q/messages").Decode(&peeked)
		wantEqual(t, "the peeked payload", string(peeked.Items[0].Payload), payload)
		wantEqual(t, "the payload", string(b.Take("q").Payload), payload)
		wantEqual(t, "the streamed payload", string(stream.Delivery().Payload), payload)
	}
}

func TestLineBreaksInAMessageCannotForgeEvents(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	stream := b.Consume("q", `{"auto_ack":true}`)
	const forged = "\r\n\nevent: cancel\ndata: {}\n\n"
	put(t, a, "q", obj{"payload": forged, "type": forged})
	stream.Next("delivery").Has(obj{"payload": forged, "type": forged})
	a.Publish("amq.default", "{\"routing_key\":\"q\",\"headers\":{\r\n\"h\":1\n},\"payload\":[\r\n\n1,\r2\n]}")
	stream.Next("delivery").Has(`{"payload":[1,2],"headers":{"h":1}}`)
}

func TestGetRawAnswersTheStoredBytes(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	for _, c := range []struct{ fields, body, contentType string }{
		{`"payload":"caf\u00e9\n\u0000"`, "café\n\x00", "text/plain"},
		{`"payload":{"a": 1.10}`, `{"a": 1.10}`, "application/json"},
		{`"payload_base64":"AP8="`, "\x00\xff", "application/octet-stream"},
		{`"payload_base64":""`, "", "application/octet-stream"},
		{`"payload":"<p>","content_type":"text/html"`, "<p>", "text/html"},
	} {
		a.Publish("amq.default", `{"routing_key":"q",`+c.fields+`}`)
		got := b.Post("queues/q/get-raw?auto_ack=true", nil).Want(200)
		wantEqual(t, "the body", string(got.Body), c.body)
		mediaType, _, _ := strings.Cut(got.Header.Get("Content-Type"), ";")
		wantEqual(t, "the type", mediaType, c.contentType)
	}
	b.Post("queues/q/get-raw", nil).Want(204)
	b.Get("queues/q").Has(noMessages)
}

func TestGetRawLeasesAndWaits(t *testing.T) {
	a, b := ownCluster(t)
	a.DeclareQueue("q", nil)
	waiter := b.Begin("queues/q/get-raw?wait_ms=45000&lease_ms=100", nil)
	awaitInLine(t, b, "q")
	put(t, a, "q", obj{"payload_base64": "AP8=", "content_encoding": "gzip", "content_type": "a/b\r\nX-Forged: 1"})
	first := waiter.Answer().Want(200).Header
	wantList(t, "the headers", []string{first.Get("Warren-Delivery-Count"), first.Get("Content-Encoding"), first.Get("X-Forged")},
		"1", "gzip", "")
	second := a.Post("queues/q/get-raw?wait_ms=20000", nil).Want(200).Header
	wantEqual(t, "the count", second.Get("Warren-Delivery-Count"), "2")
	b.Post("queues/q/ack", obj{"delivery_tags": second.Values("Warren-Delivery-Tag")}).Want(200)
}

func TestRawBodyComesBackInTheFormItsTypeAllows(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	for _, c := range []struct {
		contentType, body string
		payload           any // nil: it comes as base64
	}{
		{"application/json", `{"a":1.10}`, obj{"a": api.Payload("1.10")}},
		{"Application/JSON; charset=utf-8", " [1]\n", []int{1}},
		{"application/cloudevents+json", `"quoted"`, "quoted"},
		{"text/csv", "a,ö\n", "a,ö\n"},
		{"text/plain", "", ""},
		{"application/json", `{"a":`, nil},
		{"application/json", `1 2`, nil},
		{"application/json", "\"\xff\"", nil},
		{"application/json", "", nil},
		{"text/plain", "\xff", nil},
		{"application/x-www-form-urlencoded", "routing_key=other", nil},
		{"image/png", "{}", nil},
	} {
		publish := a.With("Content-Type", c.contentType)
		publish.Post(rawPath+"?routing_key=q", c.body).Want(200)
		want := obj{"content_type": c.contentType, "payload": c.payload, "payload_base64": nil}
		switch {
		case c.payload == nil:
			want["payload_form"], want["payload_base64"] = "binary", []byte(c.body)
		case strings.HasPrefix(c.contentType, "text/"):
			want["payload_form"] = "text"
		default:
			want["payload_form"] = "json"
		}
		b.Get("queues/q/messages").Has(obj{"items": []obj{want}})
		wantEqual(t, "the raw body", string(b.Post("queues/q/get-raw", nil).Want(200).Body), c.body)
	}
}

func TestBase64PayloadStaysBase64(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	for _, encoded := range []string{"e30=", ""} {
		put(t, a, "q", obj{"payload_base64": encoded, "payload": nil, "content_type": "application/json"})
		got := b.Take("q")
		if got.Payload != nil || got.PayloadBase64 == nil {
			t.Errorf("%q came back as %+v", encoded, got)
		}
	}
}

func TestLargestPayload(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	const limit = 16 << 20
	payload := make([]byte, limit+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(payload) // never fails
	a.Post(rawPath+"?routing_key=q", payload).Problem(413, "too_large")
	for range 2 {
		a.Post(rawPath+"?routing_key=q", payload[:limit]).Want(200)
	}

	// In base64 the two would pass the limit of a response.
	got := b.Receive("q", `{"max_messages":10,"auto_ack":true}`)
	if len(got) != 1 || !bytes.Equal(*got[0].PayloadBase64, payload[:limit]) {
		t.Fatalf("got %d deliveries, want one with the bytes sent", len(got))
	}
	raw := b.Post("queues/q/get-raw?auto_ack=true", nil).Want(200)
	if !bytes.Equal(raw.Body, payload[:limit]) || raw.Header.Get("Warren-Delivery-Count") != "1" {
		t.Fatalf("the message that was left came back changed: %v", raw.Header)
	}
}

func TestAPayloadMayBeAHundredLevelsDeep(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	app, raw := openApplication(t, a), a.With("Content-Type", "application/json")
	// Brackets within strings, and beside each other, are no depth.
	nested := func(depth int) string {
		return strings.Repeat(`{"[\"{\\":[`, depth/2) + strings.Repeat("[", depth%2) + `-1.5E+3,true,false,null,"]]"` + strings.Repeat("]", depth%2) + strings.Repeat("]}", depth/2)
	}
	for _, payload := range []string{nested(100), "[" + strings.Repeat("[{}],\t", 500) + "1]"} {
		a.Publish("amq.default", `{"routing_key":"q","payload":`+payload+`}`)
		raw.Post(rawPath+"?routing_key=q", payload).Want(200)
		app.send(payload)
		for range 3 {
			wantEqual(t, "the payload", string(b.Take("q").Payload), payload)
		}
	}
	for _, depth := range []int{101, 9999, 20_000} {
		message := `"routing_key":"q","payload":` + nested(depth)
		for field, answers := range map[string][]*apitest.Response{
			"payload":             {a.Post(publishPath, "{"+message+"}"), a.Post(callPath, "{"+message+"}"), raw.Post(rawPath+"?routing_key=q", nested(depth))},
			"messages[0].payload": {a.Post(batchPath, `{"messages":[{`+message+`}]}`)},
			"publish[0].payload":  {a.Post("transactions", `{"publish":[{"exchange":"amq.default",`+message+`}]}`)},
		} {
			for _, answer := range answers {
				answer.Invalid(field).Mentions("100 levels")
			}
		}
	}
	app.wantRefused("100 levels", "amq.default", "q", nested(101), "{}")
	app.run(`SELECT warren.publish_bytes('amq.default', 'q', $1, $2, '{"content_type":"application/json"}')`, []byte(nested(101)), a.Vhost())
	wantEqual(t, "the bytes", string(*b.Take("q").PayloadBase64), nested(101))
}
