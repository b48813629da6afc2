package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
	"github.com/warrenmq/warren/storage/storagetest"
)

func TestAccessUsers(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	admin, path := node.admin, userPath("zoë/ops")

	admin.Get(path).Problem(404, "not_found")
	admin.Put(path, nil).Want(201).Has(`{"name":"zoë/ops","tags":[],"has_password":false}`)
	admin.Put(path, `{"password":"pä:ss"}`).Want(200).Has(`{"has_password":true}`)
	admin.Put(path, `{"tags":["monitoring","management","monitoring"]}`).Has(`{"tags":["monitoring","management"],"has_password":true}`)
	admin.Put(path, `{"tags":null,"password":null}`).Has(`{"tags":["monitoring","management"],"has_password":true}`)
	zoe := admin.Basic("zoë/ops", "pä:ss")
	zoe.Get("/v1/whoami").Has(`{"name":"zoë/ops","tags":["monitoring","management"],"auth":"password"}`)
	admin.Put(path, `{"tags":[],"password":""}`).Has(`{"tags":[],"has_password":false}`)
	zoe.Get("/v1/whoami").Want(401)
	admin.Basic("zoë/ops", "").Get("/v1/whoami").Want(401)

	first := admin.Get("/v1/users?limit=1").Has(`{"items":[{"name":"admin","tags":["administrator"]}]}`)
	admin.Get("/v1/users?cursor=" + first.Text("next_cursor")).Has(`{"items":[{"name":"zoë/ops"}],"next_cursor":null}`)
	admin.Get("/v1/users?prefix=z").Has(`{"items":[{"name":"zoë/ops"}]}`)

	admin.Put(path, `{"tags":["a\u0000"]}`).Invalid("tags[0]")
	admin.Put(path, apitest.JSON{"password": strings.Repeat("p", 1025)}).Invalid("password")
	admin.Put(userPath("a:b"), `{"password":"p"}`).Invalid("password").Mentions("colon")
	for _, name := range []string{"a\x00", "\xff", strings.Repeat("n", 256)} {
		admin.Put(userPath(name), nil).Invalid("name")
		admin.Get(userPath(name) + "/tokens").Invalid("name")
		admin.Basic(name, "p").Get("/v1/whoami").Want(401)
	}

	admin.Delete(path).Want(204)
	admin.Delete(path).Want(204)
	admin.Get(path).Want(404)
}

func TestAccessPermissions(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	admin, user := node.admin, node.newUser()
	path := "permissions/" + user.name

	admin.Get(path).Problem(404, "not_found")
	admin.Put("permissions/ghost", nil).Problem(404, "not_found").Mentions("user", "ghost")
	admin.In("void").Put(path, nil).Problem(404, "not_found").Mentions("vhost", "void")
	admin.In("void").Get("permissions").Want(404)
	admin.In("void").Delete(path).Want(204)

	admin.Put(path, `{"read":"^a"}`).Want(201).Has(`{"configure":"","write":"","read":"^a"}`)
	admin.Put(path, `{"write":"^b"}`).Want(200).Has(`{"configure":"","write":"^b","read":"^a"}`)
	admin.Put(path, `{"write":"^c","read":"("}`).Invalid("read")
	admin.Put(path, `{"configure":"^(?!amq)"}`).Invalid("configure").Mentions("lookahead")
	admin.Put(path, `{"write":"*"}`).Invalid("write").Mentions(".*")
	admin.Put(path, `{"write":"\u0000"}`).Invalid("write")
	admin.Get(path).Has(`{"configure":"","write":"^b","read":"^a"}`)

	admin.Put("permissions/admin", nil).Want(201)
	first := admin.Get("permissions?limit=1").Has(`{"items":[{"user":"admin"}]}`)
	admin.Get("permissions?cursor=" + first.Text("next_cursor")).Has(`{"items":[{"read":"^a"}],"next_cursor":null}`)
	admin.Delete("permissions/admin").Want(204)

	admin.Delete(userPath(user.name)).Want(204)
	admin.Put(userPath(user.name), nil).Want(201)
	admin.Get("permissions").Has(`{"items":[]}`)
	user.Get("/v1/whoami").Want(401)
}

func TestAccessAUsersRightsInEveryVhost(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	admin, user := node.admin, node.newMember("default", `{"read":"^a"}`)
	path, other := userPath(user.name)+"/permissions", admin.NewVhost()
	other.Put("permissions/"+user.name, `{"write":"^b"}`).Want(201)
	other.Put("permissions/admin", allRights).Want(201)

	first := user.Get(path + "?limit=1").Has(obj{"items": []obj{{"vhost": "default", "user": user.name, "read": "^a", "write": ""}}})
	rest := obj{"items": []obj{{"vhost": other.Vhost(), "write": "^b"}}, "next_cursor": nil}
	admin.Get(path + "?cursor=" + first.Text("next_cursor")).Has(rest)
	admin.Get(path + "?prefix=v").Has(rest)
	admin.Get("/v1/users/ghost/permissions").Problem(404, "not_found")
	user.Get("/v1/users/ghost/permissions").Problem(403, "access_refused")
	user.Get("/v1/users/admin/permissions").Problem(403, "access_refused")
}

func TestAccessTokens(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	user, other := node.newUser(), node.newUser()
	tokens := userPath(user.name) + "/tokens"

	user.Get("/v1/whoami").Has(apitest.JSON{"name": user.name, "auth": "token"})
	user.With("Authorization", "bearer  "+user.token).Get("/v1/whoami").Want(200)
	user.Post(tokens, nil).Problem(403, "access_refused").Mentions("password")
	node.newUser("administrator").Post(userPath(other.name)+"/tokens", nil).Want(201)
	node.admin.Post("/v1/users/ghost/tokens", nil).Want(404)
	node.admin.Get("/v1/users/ghost/tokens").Want(404)
	node.admin.Post(tokens, `{"expires_at":"2020-01-01T00:00:00Z"}`).Invalid("expires_at")
	node.admin.Post(tokens, `{"expires_at":"9999-12-31T23:59:59-12:00"}`).Invalid("expires_at")
	node.admin.Post(tokens, `{"description":"\u0000"}`).Invalid("description")

	made := node.admin.Post(tokens, `{"description":"worker","expires_at":"2999-01-01T02:00:00+02:00"}`).
		Want(201).Has(`{"description":"worker","expires_at":"2999-01-01T00:00:00Z"}`)
	if got := made.Header.Get("Cache-Control"); got != "no-store" {
		t.Errorf("a secret is sent with Cache-Control %q", got)
	}
	first := user.Get(tokens + "?limit=1").Has(`{"items":[{"token":null}]}`)
	user.Get(tokens + "?cursor=" + first.Text("next_cursor")).Has(`{"items":[{"token":null}],"next_cursor":null}`)

	other.Delete(userPath(other.name) + "/tokens/" + made.Text("id")).Want(204)
	second := user.Bearer(made.Text("token"))
	second.Delete(user.tokenPath).Want(204)
	second.Delete(tokens + "/%00%ff").Invalid("id")
	second.Delete(user.tokenPath).Want(204)
	user.Get("/v1/whoami").Problem(401, "unauthenticated")
	second.Get(tokens).Has(`{"items":[{"description":"worker"}]}`)

	// One live token, 998 more, and some that have expired and do not count.
	_, err := storagetest.Connect(t, node.database).Exec(t.Context(), `
		INSERT INTO warren.tokens (user_id, id, digest, description, expires_at)
		SELECT id, n, n, '', CASE WHEN n > 998 THEN now() END FROM warren.users, generate_series(1, 1010) n WHERE name = $1`, user.name)
	if err != nil {
		t.Fatal(err)
	}
	node.admin.Post(tokens, nil).Want(201)
	node.admin.Post(tokens, nil).Problem(409, "conflict")
}

func TestAccessTokenExpires(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	node.admin.DeclareQueue("q", nil)
	made := node.admin.Post("/v1/users/admin/tokens", apitest.JSON{"expires_at": time.Now().Add(4 * time.Second)}).Want(201)
	brief := node.nobody.Bearer(made.Text("token"))
	brief.Consume("q", nil).Cancelled("access_refused")
	brief.Post("queues/q/get", nil).Problem(401, "unauthenticated")
}

func TestAccessKeepsAnAdministrator(t *testing.T) {
	t.Parallel()
	node := startGuarded(t)
	node.admin.Delete("/v1/users/admin").Problem(409, "conflict")
	node.admin.Put("/v1/users/admin", `{"tags":["monitoring"]}`).Problem(409, "conflict")
	node.admin.Put("/v1/users/admin", `{"password":""}`).Problem(409, "conflict")

	admins := make([]tokenUser, 6)
	for i := range admins {
		admins[i] = node.newUser("administrator")
	}
	node.admin.Delete("/v1/users/admin").Want(204)
	statuses := make([]int, len(admins))
	apitest.Together(t, len(admins), func(i int) { statuses[i] = admins[i].Delete(userPath(admins[i].name)).Status })
	if slices.Sort(statuses); !slices.Equal(statuses, []int{204, 204, 204, 204, 204, 409}) {
		t.Errorf("administrators who all leave at once got %v", statuses)
	}
}

func TestAccessFirstAdministrator(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	guarded := func(config *server.Config) { config.NoAuth, config.MakeUpAdminPassword = false, true }
	nodes := make([]*server.Node, 3)
	apitest.Together(t, len(nodes), func(i int) { nodes[i] = servertest.StartOn(t, database, guarded) })
	var announced []string
	for _, node := range nodes {
		if node.AdminPassword() != "" {
			announced = append(announced, node.AdminPassword())
		}
	}
	if len(announced) != 1 {
		t.Fatalf("%d of the nodes that started together announced a password, want 1", len(announced))
	}

	later := startGuardedOn(t, database)
	later.admin.Get("/v1/whoami").Want(401)
	admin := later.nobody.Basic("admin", announced[0])
	admin.Get("/v1/whoami").Has(`{"tags":["administrator"]}`)

	ctx := context.Background()
	if err := server.ResetPassword(ctx, database, "admin", adminPassword); err != nil {
		t.Fatal(err)
	}
	later.admin.Get("/v1/whoami").Has(`{"tags":["administrator"]}`)
	admin.Get("/v1/whoami").Want(401)
	if err := server.ResetPassword(ctx, database, "admni", "p"); err == nil || !strings.Contains(err.Error(), "admni") {
		t.Errorf("resetting an unknown user's password: got %v", err)
	}
	if server.ResetPassword(ctx, database, "admin", "") == nil {
		t.Error("an empty password was accepted")
	}
}

func TestAccessAfterNoAuth(t *testing.T) {
	t.Parallel()
	database := storagetest.URL(t)
	open := apitest.New(t, servertest.StartOn(t, database).URL())
	open.Basic("anyone", "anything").Get("/v1/whoami").Has(`{"name":"admin","tags":["administrator"],"auth":"none"}`)
	open.Get("/v1/users").Has(`{"items":[]}`)
	open.Put("/v1/users/passing", nil).Want(201)
	open.Delete("/v1/users/passing").Want(204)
	open.Put("/v1/users/worker", nil).Want(201)

	startGuardedOn(t, database).admin.Get("/v1/users").Has(`{"items":[{"name":"admin"},{"name":"worker"}]}`)
}
