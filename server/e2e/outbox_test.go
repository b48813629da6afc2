package e2e

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

const sqlPublish = `SELECT warren.publish(vhost => $1, exchange => $2, routing_key => $3, payload => $4, options => $5)`

// application is a connection that publishes to one vhost.
type application struct {
	sqlSession
	vhost string
}

func openApplication(t *testing.T, c apitest.Client) application {
	t.Helper()
	return application{openSQL(t, sharedCluster.database), c.Vhost()}
}

// send publishes to the queue "q".
func (app application) send(payload string) (id string) {
	app.t.Helper()
	return selectOne[string](app.sqlSession, sqlPublish, app.vhost, "amq.default", "q", payload, "{}")
}

func (app application) wantRefused(cause, exchange, key string, payload, options any) {
	app.t.Helper()
	if err := app.try(sqlPublish, app.vhost, exchange, key, payload, options); err == nil || !strings.Contains(err.Error(), cause) {
		app.t.Errorf("publishing %.100v with %.100v: got %v, want an error that mentions %q", payload, options, err, cause)
	}
}

// newRole makes a role without rights. Roles belong to the whole server, so its name is random.
func (app application) newRole() string {
	role := "app_" + strings.ToLower(rand.Text())
	app.run("CREATE ROLE " + role)
	return role
}

func TestSQLPublishIsRoutedOnlyIfItsTransactionCommits(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	a, b := twoNodes(t, database)
	a.DeclareQueue("q", nil)
	a.DeclareQueue("marker", nil)
	app := application{openSQL(t, database), a.Vhost()}
	app.run("BEGIN")
	app.send("0")
	app.run("ROLLBACK; BEGIN")
	id := app.send("1")
	app.run("SAVEPOINT s")
	app.send("0")
	app.run("ROLLBACK TO s")
	app.send("2")
	waiter := b.Begin("queues/q/get", longPoll)
	// A later publish has been routed, so the outbox has been looked at while the transaction was open.
	openSQL(t, database).run(sqlPublish, a.Vhost(), "amq.default", "marker", "0", "{}")
	a.Take("marker")
	awaitInLine(t, b, "q")
	app.run("COMMIT")
	waiter.Answer().Has(obj{"deliveries": []obj{{"payload": 1, "message_id": id, "exchange": "amq.default", "routing_key": "q"}}})
	app.send("3")
	awaitReady(t, a, "q", "2 3")
}

func TestSQLPublishTakesEveryFieldAndKeepsItsPayload(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	a.DeclareQueue("bcc", nil)
	app := openApplication(t, a)
	for _, payload := range []string{`{"z":9007199254740993,"a":[1.10,"\u0000"],"z":"<"}`, `null`, `"caf\u00e9"`, `"a\u0000"`} {
		app.send(payload)
		wantEqual(t, "the payload", string(b.Take("q").Payload), strings.Replace(payload, `\u00e9`, "é", 1))
	}
	app.send(`"text"`)
	wantEqual(t, "the raw body", string(b.Post("queues/q/get-raw?wait_ms=20000", nil).Body), "text")

	options := merged(everyProperty, obj{"content_type": "a/b", "headers": obj{"h": 1, "BCC": []string{"bcc"}}, "dedup_key": "k", "delay_ms": 1})
	for range 2 {
		app.run(`SELECT warren.publish_bytes(vhost => $1, exchange => 'amq.default', routing_key => 'q', payload => '\x00ff', options => $2)`,
			a.Vhost(), options)
	}
	for _, queue := range []string{"q", "bcc"} {
		b.Post("queues/"+queue+"/get", longPoll).Has(obj{"deliveries": []obj{
			merged(everyProperty, obj{"payload_base64": "AP8=", "content_type": "a/b", "headers": obj{"h": 1, "BCC": nil}}),
		}})
	}
	app.send("1")
	awaitReady(t, b, "q", "1")
}

func TestSQLPublishTakesJSONBAndKeepsALiteralAsItIsWritten(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	app := openApplication(t, a)
	role := app.newRole()
	app.run("SELECT warren.grant_publish($1, $2)", role, a.Vhost())
	app.run("SET SESSION AUTHORIZATION " + role)
	const written, normalised = `{"b":1,"a":2}`, `{"a":2,"b":1}`
	for _, exchange := range []string{"''", "''::text", "''::varchar"} {
		for arguments, want := range map[string]string{
			`, '%s'`: written, `, '%s'::json`: written, `, '%s', options => '{}'`: written, `, '%s', options => '{}'::json`: written,
			`, '%s'::jsonb`: normalised, `, payload => '%s'::jsonb, options => '{}'`: normalised,
			`, '%s'::jsonb, options => '{}'::json`: normalised, `, '%s'::jsonb, options => '{}'::jsonb`: normalised,
		} {
			call := "SELECT warren.publish(" + exchange + ", 'q'" + fmt.Sprintf(arguments, written) + ", vhost => $1)"
			app.run(call, a.Vhost())
			answer := a.Post("queues/q/get", `{"auto_ack":true,"wait_ms":20000}`).Want(200)
			if !strings.Contains(strings.ReplaceAll(string(answer.Body), " ", ""), want) {
				t.Errorf("%s delivered %s, want %s", call, answer.Body, want)
			}
		}
	}
}

// A node cannot refuse a message after the commit, so it must route whatever the function let through.
func TestSQLPublishAcceptsOnlyWhatItCanDeliver(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", nil)
	app := openApplication(t, a)
	for _, odd := range []string{
		`"headers":{"a":1,"a":2}`, `"headers":{"CC":["x"],"CC":["y"]}`, `"headers":{"CC":[7,null,"\u0001"]}`,
		`"headers":{"a":"\u0000"}`, `"headers":{"a":"\ud800"}`, `"headers":{"a":1e999}`, "\"headers\" :\n { }",
		`"headers":null`, `"app_id":"\ud800"`, `"app_id":"\u0000"`, `"message_id":""`, `"\u0070riority":1`, `"priority":-0`,
	} {
		if app.try(sqlPublish, a.Vhost(), "amq.default", "q", "1", `{`+odd+`,"type":"kept"}`) == nil {
			if got := b.Post("queues/q/get", `{"wait_ms":10000}`); !got.Matches(`{"deliveries":[{"type":"kept"}]}`) {
				t.Errorf("%v\nwant the message with the option %s", got, odd)
			}
		}
	}
	app.send(`["\ud800"]`)
	b.Take("q")
}

func TestSQLPublishRefusesBadInputInTheCallersTransaction(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	a.DeclareExchange("inner", `{"internal":true}`)
	app := openApplication(t, a)
	app.wantRefused("missing", "missing", "", "1", "{}")
	app.wantRefused("internal", "inner", "", "1", "{}")
	app.wantRefused("routing_key", "amq.default", strings.Repeat("é", 128), "1", "{}")
	app.wantRefused("payload", "amq.default", "q", nil, "{}")
	app.wantRefused("options", "amq.default", "q", "1", "[]")
	application{app.sqlSession, "nowhere"}.wantRefused("nowhere", "amq.default", "q", "1", "{}")
	for _, bad := range append(badMessageFields, badField{"mandatory", `"yes"`}, badField{"colour", `"red"`}) {
		if bad.name != "routing_key" {
			app.wantRefused(bad.name, "amq.default", "q", "1", `{"`+bad.name+`":`+bad.value+`}`)
		}
	}
	app.send("2")
	awaitReady(t, a, "q", "2")
}

func TestOpenTransactionHoldsUpNobody(t *testing.T) {
	a, b := cluster(t)
	a.DeclareQueue("q", `{"max_length":10}`)
	a.DeclareQueue("later", nil)
	a.DeclareExchange("x", nil)
	binding := a.Bind("x", "q", "")
	slow, quick := openApplication(t, a), openApplication(t, a)
	slow.run("BEGIN")
	slow.run(sqlPublish, a.Vhost(), "x", "", "3", `{"dedup_key":"k"}`)

	quick.send("1")
	awaitReady(t, b, "q", "1")
	b.Publish("x", `{"payload":2}`)
	wantReady(t, a, "q", "2")
	b.Delete("bindings/" + binding).Want(204)
	b.Delete("exchanges/x").Want(204)
	b.DeclareExchange("x", nil)
	b.Bind("x", "later", "")

	slow.run("COMMIT")
	awaitReady(t, a, "later", "3")
}

func TestSQLPublishesFromManySessionsArriveOnceAndInOrder(t *testing.T) {
	a, b := cluster(t)
	const sessions, each = 4, 150
	apitest.Together(t, sessions, func(i int) {
		queue, app := strconv.Itoa(i), openApplication(t, a)
		a.DeclareQueue(queue, nil)
		for from := 1; from <= each; from += 50 {
			app.run(`SELECT warren.publish(vhost => $1, exchange => 'amq.default', routing_key => $2, payload => to_json(n))
				FROM generate_series($3::int, $3::int + 49) n`, a.Vhost(), queue, from)
		}
		awaitReady(t, b, queue, countTo(each))
	})
}

const outboxMetric = "warren_outbox_kept_messages"

func TestSQLPublishThatCannotBeRoutedYetIsKept(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	node, c := ownNode(t, database)
	for _, name := range []string{"full", "gone", "free"} {
		c.DeclareExchange(name, nil)
		c.DeclareQueue(name, nil)
		c.Bind(name, name, "")
	}
	c.Patch("queues/full", `{"max_length":0,"overflow":"reject-publish"}`).Want(200)
	db := openSQL(t, database)
	const publish = `SELECT warren.publish(exchange => $1, routing_key => '', payload => to_json(n)) FROM generate_series(1, $2::int) n`
	db.run("BEGIN")
	db.run(publish, "gone", 2)
	c.Delete("exchanges/gone").Want(204)
	stopNode(t, node)
	db.run(publish, "full", 1500) // more than one pass takes
	db.run(publish, "free", 2)
	db.run("COMMIT")

	_, c = ownNode(t, database)
	awaitReady(t, c, "free", "1 2")
	apitest.Eventually(t, "the kept messages are counted", func() bool { return metricSum(t, c, outboxMetric) == 1502 })

	c.Patch("queues/full", `{"max_length":null}`).Want(200)
	c.Put("exchanges/gone", `{"alternate_exchange":"free"}`).Want(201)
	awaitReady(t, c, "free", "1 2")
	c.Await("queues/full", counts(1500, 0, 0, 0))
	db.awaitNoRows("warren.outbox")
}

func TestSQLPublishNeedsAGrantForItsRoleAndVhost(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	other := a.NewVhost()
	owner, app := openApplication(t, a), openApplication(t, a)
	role, stranger := owner.newRole(), owner.newRole()
	refused := func(app application) {
		t.Helper()
		const insufficientPrivilege = "42501"
		app.wantRefused(insufficientPrivilege, "amq.default", "q", "0", "{}")
	}
	app.run("SET SESSION AUTHORIZATION " + role)
	refused(app)

	owner.run("SELECT warren.grant_publish($1, $2)", role, a.Vhost())
	owner.run("SELECT warren.grant_publish($1, $2)", stranger, other.Vhost())
	app.send("1")
	refused(application{app.sqlSession, other.Vhost()})
	for _, sql := range []string{
		"SELECT warren.grant_publish('" + role + "', '" + other.Vhost() + "')",
		"SELECT warren.revoke_publish('" + stranger + "', '" + other.Vhost() + "')",
		"SELECT FROM warren.ready", "SELECT FROM warren.outbox", "DELETE FROM warren.outbox",
	} {
		if err := app.try(sql); err == nil || !strings.Contains(err.Error(), "42501") {
			t.Errorf("%s: got %v, want a refusal", sql, err)
		}
	}
	wantList(t, "the functions that run with the owner's rights", selectOne[[]string](owner.sqlSession, `
		SELECT array_agg(proname::text ORDER BY proname) FROM pg_proc
		WHERE pronamespace = 'warren'::regnamespace AND prosecdef AND has_function_privilege($1, oid, 'EXECUTE')`, role),
		"publish", "publish_bytes")

	owner.run("SELECT warren.revoke_publish($1, $2)", role, a.Vhost())
	refused(app)
	awaitReady(t, a, "q", "1")
}

func TestSQLPublishIgnoresTheCallersSearchPath(t *testing.T) {
	a, _ := cluster(t)
	a.DeclareQueue("q", nil)
	app := openApplication(t, a)
	role := app.newRole()
	app.run("SELECT warren.grant_publish($1, $2)", role, a.Vhost())
	app.run("CREATE SCHEMA AUTHORIZATION " + role)
	app.run("SET SESSION AUTHORIZATION " + role)

	// The role shadows Warren's tables, and functions and operators that any PL/pgSQL is likely to use.
	for _, sql := range []string{
		`CREATE TEMP TABLE outbox (); CREATE TEMP TABLE vhosts (); CREATE TEMP TABLE exchanges ()`,
		`CREATE FUNCTION trap(text, text) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RAISE 'the trap ran'; END$$`,
		`CREATE OPERATOR = (LEFTARG = text, RIGHTARG = text, FUNCTION = trap)`,
		`CREATE FUNCTION octet_length(text) RETURNS int LANGUAGE plpgsql AS $$BEGIN RAISE 'the trap ran'; END$$`,
		`CREATE FUNCTION gen_random_uuid() RETURNS uuid LANGUAGE plpgsql AS $$BEGIN RAISE 'the trap ran'; END$$`,
		`CREATE DOMAIN pg_temp.text AS int; CREATE DOMAIN pg_temp.jsonb AS int`,
		`SET search_path = pg_temp, ` + role + `, pg_catalog`,
	} {
		app.run(sql)
	}
	if app.try(`SELECT 'a'::pg_catalog.text = 'a'`) == nil {
		t.Fatal("the trap is not set")
	}
	app.send("1")
	app.run(`SELECT warren.publish_bytes(vhost => $1, exchange => 'amq.default', routing_key => 'q', payload => 'x')`, a.Vhost())
	a.Await("queues/q", counts(2, 0, 0, 0))
}
