package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
	"github.com/warrenmq/warren/storage/storagetest"
)

const whoami = "/v1/whoami"

// openSession signs in as the console does.
func openSession(node guardedNode, user, password string) apitest.Client {
	session := obj{"description": "Console session", "expires_at": time.Now().Add(time.Hour)}
	return node.nobody.Bearer(node.nobody.Basic(user, password).Post(userPath(user)+"/tokens", session).Want(201).Text("token"))
}

func TestAccessAChangedPasswordEndsConsoleSessions(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	user := node.newUser()
	path, password := userPath(user.name), "first"
	node.admin.Put(path, obj{"password": password}).Want(200)
	bystander := openSession(node, "admin", adminPassword)
	for way, change := range map[string]func(next string){
		"by an administrator": func(next string) { node.admin.Put(path, obj{"password": next}).Want(200) },
		"by the user":         func(next string) { node.nobody.Basic(user.name, password).Put(path, obj{"password": next}).Want(200) },
		"by an import": func(next string) {
			node.admin.Post("/v1/definitions", obj{"users": []obj{{"name": user.name, "password": next}}}).Want(200)
		},
	} {
		session := openSession(node, user.name, password)
		change(password)
		session.Get(whoami).Want(200)
		change(way)
		password = way
		session.Get(whoami).Want(401)
	}
	session := openSession(node, user.name, password)
	if err := server.ResetPassword(context.Background(), node.database, user.name, "reset"); err != nil {
		t.Fatal(err)
	}
	session.Get(whoami).Want(401)
	user.Get(whoami).Want(200)
	bystander.Get(whoami).Want(200)
}

func TestAccessUsersChangeTheirOwnPasswordAndNothingElse(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	user := node.newUser()
	path, old := userPath(user.name), node.nobody.Basic(user.name, "old")
	node.admin.Put(path, `{"password":"old"}`).Want(200)
	user.Put(path, `{"password":"new"}`).Problem(403, "access_refused").Mentions("old password")
	old.Put(path, `{"password":"new","tags":["administrator"]}`).Problem(403, "access_refused")
	old.Put("/v1/users/admin", `{"password":"new"}`).Problem(403, "access_refused")
	old.Put(path, `{"password":""}`).Invalid("password")
	old.Put(path, `{"password":"new"}`).Want(200).Has(`{"has_password":true,"tags":[]}`)
	old.Get(whoami).Want(401)
	node.nobody.Basic(user.name, "new").Get(whoami).Want(200)
}

func TestAccessAnImportKeepsThePasswordOfWhoeverRunsIt(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	const file = `{"users":[{"name":"admin","password":"theirs","tags":["administrator","monitoring"]}]}`
	for _, query := range []string{"?dry_run=true", ""} {
		node.admin.Post("/v1/definitions"+query, file).Want(200).Has(obj{
			"changes":  []string{`update the tags of user "admin"`},
			"warnings": []string{`user "admin": runs this import, and keeps the present password instead of the one in the file`},
		})
	}
	node.admin.Get(whoami).Want(200)
	node.newUser("administrator").Post("/v1/definitions", file).Want(200).Has(`{"warnings":[]}`)
	node.nobody.Basic("admin", "theirs").Get(whoami).Want(200)
}

func TestAccessGuestGuestIsNoPassword(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	// The hash is that of "guest", with a salt of four zero bytes.
	for _, password := range []obj{{"password": "guest"}, {"password_hash": "AAAAAPEoQ8a3jY6DABRiJzkoKooQbXiBp2iGLke7d+FVKzJx"}} {
		guest := merged(password, obj{"name": "guest", "tags": []string{"administrator"}})
		warning := node.admin.Post("/v1/definitions", obj{"users": []obj{guest}}).Want(200).Text("warnings.0")
		wantEqual(t, "the warning", warning, `user "guest": has RabbitMQ's well-known password, which counts as no password. Set another, or delete the user`)
		node.admin.Get("/v1/users/guest").Has(`{"has_password":false}`)
		node.nobody.Basic("guest", "guest").Get(whoami).Want(401)
	}
	node.admin.Put("/v1/users/guest", `{"password":"guest"}`).Invalid("password")
	node.admin.Put("/v1/users/guest", `{"password":"another"}`).Want(200)
	node.nobody.Basic("guest", "another").Get(whoami).Want(200)
}

func TestAccessAnyStartCanGiveTheFirstPassword(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	unattended := servertest.StartOn(t, database, func(config *server.Config) { config.NoAuth = false })
	wantEqual(t, "the password made up with nobody to read it", unattended.AdminPassword(), "")

	_, open := ownNode(t, database)
	open.Put("/v1/users/keyholder", `{"tags":["administrator"]}`).Want(201)
	open.Put("/v1/users/admin", `{"password":"an ordinary user's"}`).Want(201)
	ordinary := open.Post("/v1/users/admin/tokens", nil).Want(201).Text("token")

	node := startGuardedOn(t, database)
	node.admin.Get(whoami).Has(`{"tags":["administrator"]}`)
	node.nobody.Bearer(ordinary).Get(whoami).Want(401)
}

func TestAccessGuessesFromAKnownAddressAreLimited(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	token := node.newUser()
	const guesses = 150
	began := time.Now()
	apitest.Together(t, guesses, func(i int) {
		node.nobody.Basic("admin", fmt.Sprint("guess", i)).Get(whoami).Problem(401, "unauthenticated")
		token.Get(whoami).Want(200)
	})
	wantElapsed(t, began, guesses*10*time.Millisecond)
}
