package e2e

import (
	"encoding/json"
	"net/url"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

// Nodes and warren.publish each hold this rule, so every way of publishing meets the same table.
func TestAMissingQueueIsAnErrorUnlessTheMessageIsAReply(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("jobs", nil)
	app := openApplication(t, a)
	for _, c := range []struct {
		exchange, key, fields string
		refused               bool
	}{
		{"amq.default", "jbos", `{}`, true},
		{"amq.default", "", `{}`, true},
		{"amq.default", "jbos", `{"mandatory":false}`, false},
		{"amq.default", "jbos", `{"correlation_id":"1"}`, false},
		{"amq.default", "jbos", `{"correlation_id":"1","mandatory":true}`, true},
		{"amq.default", "jbos", `{"correlation_id":"1","reply_to":"mine"}`, true},
		{"amq.default", "jbos", `{"correlation_id":""}`, true},
		{"amq.default", "amq.gen-gone", `{}`, false},
		{"amq.default", "amq.reply-gone", `{"reply_to":"mine"}`, false},
		{"amq.default", "amq.gen-gone", `{"mandatory":true}`, true},
		{"amq.default", "jbos", `{"headers":{"CC":[1,"jobs"]}}`, false},
		{"amq.default", "jbos", `{"headers":{"CC":null,"BCC":["jobs"]}}`, false},
		{"amq.default", "jbos", `{"headers":{"CC":["jbo",["jobs"]]}}`, true},
		{"amq.direct", "jbos", `{}`, false},
	} {
		fields, query := objectOf(t, c.fields), url.Values{"routing_key": {c.key}}
		for name, value := range fields {
			query.Set(name, textOf(t, value))
		}
		path, message := apitest.Exchange(c.exchange), merged(fields, obj{"routing_key": c.key, "payload": 1})
		for _, answer := range []*apitest.Response{
			a.Post(path+"/publish", message),
			a.Post(path+"/publish-batch", obj{"messages": []obj{message}}),
			a.Post(path+"/publish-raw?"+query.Encode(), "1"),
			a.Post("transactions", obj{"publish": []obj{merged(message, obj{"exchange": c.exchange})}}),
		} {
			if c.refused {
				answer.Problem(422, "unroutable").Mentions(`"` + c.key + `"`)
			} else {
				answer.Want(200)
			}
		}
		if c.refused {
			app.wantRefused("there is no queue '"+c.key+"'", c.exchange, c.key, "1", c.fields)
		} else {
			app.run(sqlPublish, app.vhost, c.exchange, c.key, "1", c.fields)
		}
	}
}

func TestAMandatorySQLPublishWaitsForItsQueue(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	_, c := ownNode(t, database)
	c.DeclareQueue("q", nil)
	db := openSQL(t, database)
	db.run("BEGIN")
	db.run(sqlPublish, "default", "amq.default", "q", "1", `{}`)
	db.run(sqlPublish, "default", "amq.direct", "", "2", `{"mandatory":true}`)
	db.run(sqlPublish, "default", "amq.default", "q", "0", `{"mandatory":false}`)
	db.run(sqlPublish, "default", "amq.direct", "", "0", `{}`)
	c.Delete("queues/q").Want(204)
	db.run("COMMIT")
	apitest.Eventually(t, "two are kept, and two counted as unroutable", func() bool {
		return metricSum(t, c, outboxMetric) == 2 && metricSum(t, c, "warren_messages_unroutable_total") == 2
	})
	wantEqual(t, "messages counted as routed", metricSum(t, c, "warren_outbox_routed_total"), 0)

	c.DeclareQueue("q", nil)
	awaitReady(t, c, "q", "1")
	c.Bind("amq.direct", "q", "")
	awaitReady(t, c, "q", "2")
}

func objectOf(t *testing.T, text string) (object obj) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// textOf spells a field's value as a query parameter.
func textOf(t *testing.T, value any) string {
	t.Helper()
	if text, ok := value.(string); ok {
		return text
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}
