package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/storage/storagetest"
)

const longGet = `{"wait_ms":45000}`

func TestAccessWithdrawalEndsOpenRequests(t *testing.T) {
	t.Parallel()
	first := startGuarded(t)
	type withdrawal func(admin apitest.Client, user tokenUser)
	for name, c := range map[string]struct {
		password bool
		status   int
		withdraw withdrawal
	}{
		"token":      {false, 401, func(a apitest.Client, u tokenUser) { a.Delete(u.tokenPath).Want(204) }},
		"user":       {false, 401, func(a apitest.Client, u tokenUser) { a.Delete(userPath(u.name)).Want(204) }},
		"password":   {true, 401, func(a apitest.Client, u tokenUser) { a.Put(userPath(u.name), `{"password":"new"}`).Want(200) }},
		"permission": {false, 403, func(a apitest.Client, u tokenUser) { a.Delete("permissions/" + u.name).Want(204) }},
		"pattern": {false, 403, func(a apitest.Client, u tokenUser) {
			a.Put("permissions/"+u.name, `{"read":"^z","write":"^z"}`).Want(200)
		}},
	} {
		admin := first.admin.NewVhost()
		user := first.newMember(admin.Vhost(), allRights)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			admin, near := admin.For(t), user.For(t)
			if c.password {
				admin.Put(userPath(user.name), `{"password":"old"}`).Want(200)
				near = near.Basic(user.name, "old")
			}
			second := startGuardedOn(t, first.database) // its own, so that it can count its waiters
			far := near.On(second.url)
			for _, queue := range []string{"streamed", "awaited", "called"} {
				admin.DeclareQueue(queue, nil)
			}
			admin.Send("streamed", 1)
			stream := far.Consume("streamed", nil)
			stream.Delivery()
			call := far.Begin("exchanges/amq.default/call", `{"routing_key":"called","payload":1,"wait_ms":45000}`)
			admin.Await("queues/called", `{"counts":{"ready":1}}`)
			raw := far.Begin("queues/awaited/get-raw?wait_ms=45000", nil)
			get := far.Begin("queues/awaited/get", longGet)
			awaitWaiters(t, second.admin, 3)
			wantReady(t, far, "awaited", "")

			c.withdraw(admin, user)
			near.Post("queues/called/get", nil).Want(c.status)
			stream.Cancelled("access_refused")
			get.Answer().Want(c.status)
			raw.Answer().Want(c.status)
			if name == "pattern" {
				reply(t, admin, admin.Take("called"), 2)
				call.Answer().Want(200) // no pattern decides who reads a reply
			} else {
				call.Answer().Want(c.status)
			}
			far.Post("queues/called/get", nil).Want(c.status)
			admin.Await("queues/streamed", `{"consumers":0,"counts":{"ready":1,"unacked":0}}`)
		})
	}
}

func TestAccessAcrossNodes(t *testing.T) {
	t.Parallel()
	first := startGuarded(t)
	second := startGuardedOn(t, first.database)
	admin := first.admin
	admin.DeclareQueue("q", nil)

	// Each step comes while the second node's copy is fresh, and lacks the change.
	second.admin.Get("/v1/whoami").Want(200)
	user := first.newUser()
	far := user.On(second.url)
	far.Post("queues/q/get", nil).Want(403)
	admin.Put("permissions/"+user.name, `{"read":"^q$"}`).Want(201)
	far.Post("queues/q/get", nil).Want(200)
	admin.Put("permissions/"+user.name, `{"write":".*"}`).Want(200)
	far.Send("q", 1)
	admin.Put("permissions/"+user.name, `{"configure":"^new$"}`).Want(200)
	far.Post("queues", nil).Want(403)
	admin.Put(userPath(user.name), `{"tags":["administrator"]}`).Want(200)
	far.Post("/v1/definitions", `{"queues":[]}`).Want(200)
	admin.Put(userPath(user.name), `{"tags":[]}`).Want(200)
	far.Get("/v1/users").Want(403)

	// The contract's bound holds however slow the machine, since no request trusts an older copy.
	far.Post("queues/q/get", nil).Want(200)
	admin.Delete(user.tokenPath).Want(204)
	bound := time.Now().Add(2 * time.Second)
	apitest.Eventually(t, "the token is refused", func() bool {
		late := time.Now().After(bound)
		answer := far.Post("queues/q/get", nil)
		if answer.Status == 200 && !late {
			return false
		}
		answer.Want(401)
		return true
	})
}

func TestAccessChangesSpareOtherStreams(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	admin := node.admin
	admin.DeclareQueue("q", nil)
	const definitions = `{"users":[{"name":"alice","tags":[],"hashing_algorithm":"rabbit_password_hashing_sha256",
		"password_hash":"ZqbuqcyQ1gy3MthNezC5iJrV40bvOjyfe4F1R92dUWd6s+KK"}],
		"permissions":[{"user":"alice","vhost":"/","configure":"","write":"","read":".*"}]}`
	admin.Post("/v1/definitions", definitions).Want(200)
	stream := admin.Basic("alice", "s3cret-ä").Consume("q", nil)
	if hash := storedAccess(t, node.database, `SELECT password_hash FROM warren.users WHERE name = 'alice'`); hash[:4] != "$2a$" {
		t.Errorf("after a login the imported hash is %q, want bcrypt", hash)
	}

	admin.Post("/v1/definitions", definitions).Want(200)
	admin.Put("/v1/users/alice", `{"password":"s3cret-ä","tags":["monitoring"]}`).Want(200)
	admin.Put("permissions/alice", `{"read":"^q$"}`).Want(200)
	admin.Delete(userPath(node.newUser().name)).Want(204)
	admin.Send("q", 1)
	stream.Delivery()
	startGuardedOn(t, node.database).nobody.Basic("alice", "s3cret-ä").Get("/v1/whoami").Want(200)

	admin.Post("/v1/definitions", `{"permissions":[{"user":"alice","vhost":"/","configure":"","write":"","read":""}]}`).Want(200)
	admin.Basic("alice", "s3cret-ä").Post("queues/q/get", nil).Want(403)
	stream.Cancelled("access_refused")
}

func TestAccessIsNotAssumedWhenItCannotBeRead(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	publish := func() int { return node.admin.Post("exchanges/amq.direct/publish", `{"payload":1}`).Status }
	if status := publish(); status != 200 {
		t.Fatalf("got %d", status)
	}
	conn := storagetest.Connect(t, node.database)
	rename := func(sql string) {
		if _, err := conn.Exec(context.Background(), sql); err != nil {
			t.Fatal(err)
		}
	}
	rename(`ALTER TABLE warren.access_version RENAME TO unreadable`)
	apitest.Eventually(t, "the node stops trusting its copy", func() bool { return publish() == 503 })
	node.nobody.Get("/healthz").Want(200)
	rename(`ALTER TABLE warren.unreadable RENAME TO access_version`)
	node.admin.Get("/v1/whoami").Want(200)
}
