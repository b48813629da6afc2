//go:build browser

package browser

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/warrenmq/warren/server"
	"github.com/warrenmq/warren/server/e2e/apitest"
	"github.com/warrenmq/warren/server/servertest"
)

const password = "pässword: 日本"

func withLogins(c *server.Config) { c.NoAuth, c.AdminPassword, c.Version = false, password, "dev" }

// startGuarded runs a node with authentication, and returns its administrator's client and a blank tab.
func startGuarded(t *testing.T) (apitest.Client, *tab) {
	t.Helper()
	t.Parallel()
	url := servertest.Start(t, withLogins).URL()
	return apitest.New(t, url).Basic("admin", password), newTab(t, url)
}

func (p *tab) signIn(user, password string) {
	p.t.Helper()
	p.fill("User", user)
	p.fill("Password", password)
	p.press(kb.Enter)
}

// createToken finishes the dialog for a new token, and returns the secret.
func (p *tab) createToken() string {
	p.t.Helper()
	p.submit("Create token", "Created the token.")
	token := await(p, "for the token", func(texts []string) bool { return len(texts) == 1 }, "driver.texts", "dialog .code")[0]
	p.click("Done")
	return token
}

func TestSigningInAndOut(t *testing.T) {
	admin, p := startGuarded(t)
	p.open("#/users")
	p.signIn("admin", "wrong")
	p.see(".notice", "password")
	p.inspect("sign-in")
	p.signIn("admin ", password)
	p.seeOnly("h1", "Users")
	stored, err := evaluate[string](p, `() => JSON.stringify([localStorage, sessionStorage, document.cookie])`)
	if err != nil || strings.Contains(stored, "ssword") {
		t.Errorf("the browser keeps %s (%v), want no password", stored, err)
	}

	p.do(chromedp.Reload())
	p.clickIn("aside", "Sign out")
	p.seeOnly("h1", "Sign in to Warren")
	p.see("main", "You are signed out. The session’s token is revoked.")
	admin.Get("/v1/users/admin/tokens").Has(`{"items":[]}`)

	token := admin.Post("/v1/users/admin/tokens", nil)
	p.click("Use a token instead")
	p.fill("Token", token.Text("token"))
	p.click("Sign in")
	p.seeOnly("h1", "Users")
	admin.Delete("/v1/users/admin/tokens/" + token.Text("id")).Want(http.StatusNoContent)
	p.see("main", "Your session has ended.")
}

func TestManagingVhostsUsersAndPermissions(t *testing.T) {
	admin, p := startGuarded(t)
	p.open("#/vhosts")
	p.signIn("admin", password)
	p.click("New vhost")
	p.fill("Name", "default")
	p.refused("Create vhost", "Name", "already exists, and was left as it is. Open default")
	p.fill("Name", "eu/staging")
	p.submit("Create vhost", "Declared the vhost eu/staging.")

	p.open("#/users")
	p.click("New user")
	p.fill("Name", "admin")
	p.refused("Create user", "Name", "already")
	p.fill("Name", "billing")
	p.submit("Create user", "Created the user billing.")
	p.click("Edit")
	p.click("Monitoring")
	p.submit("Save user", "Saved")
	admin.Get("/v1/users/billing").Has(`{"tags":["monitoring"],"has_password":false}`)
	p.click("New token")
	p.fill("Expires after", "90d")
	billing := admin.Bearer(p.createToken()).In("eu/staging")

	p.fill("Vhost", "eu/staging")
	p.see("h1", "Overview")
	p.clickIn("nav", "Permissions")
	p.click("Grant access")
	p.fill("User", "billing")
	p.fill("Configure", "(")
	p.refused("Save rights", "Configure", "(")
	p.fill("Configure", `^billing\.`)
	p.submit("Save rights", "Saved the rights of billing.")
	billing.DeclareQueue("billing.jobs", nil)
	p.click("Withdraw")
	p.submit("Withdraw rights", "Withdrew")
	admin.In("eu/staging").Get("permissions").Has(`{"items":[]}`)

	p.open("#/users/billing")
	p.click("Revoke")
	p.submit("Revoke token", "Revoked")
	billing.Await("/v1/whoami", `{"code":"unauthenticated"}`)
	p.click("Delete")
	p.submit("Delete user", "Deleted")
	p.seeOnly(firstColumn, "admin")

	p.open("#/vhosts")
	p.clickIn("tr:nth-child(2)", "Delete")
	p.warns("1 queue, with 0 messages")
	p.fill("Type its name to confirm", "default")
	p.refused("Delete vhost", "Type its name to confirm", "not its name")
	p.fill("Type its name to confirm", "eu/staging")
	p.submit("Delete vhost", "Deleted the vhost eu/staging.")
	p.seeOnly(firstColumn, "default")
}

func TestTheConsoleHasOnlyItsUsersRights(t *testing.T) {
	admin, p := startGuarded(t)
	declareShop(admin)
	admin.Send("invoices", "secret")
	admin.Put("/v1/users/watcher", JSON{"password": password, "tags": []string{"monitoring"}}).Want(http.StatusCreated)
	p.open(inDefault + "queues/invoices")
	p.signIn("watcher", password)
	p.seeOnly(".tile.ready b", "1")
	p.see(".messages", "You lack the read right")
	p.seeOnly("main .button")
	p.seeOnly("nav a[href$=users], nav a[href$=permissions]")

	p.open(inDefault + "routing?key=order.created.eu")
	p.seeOnly(litQueues, "analytics", "fraud-check")
	p.see(".verdict", "Judged from the bindings you can see")

	p.clickIn("aside", "watcher")
	p.click("New token")
	p.fill("Your password", password)
	admin.Bearer(p.createToken()).Get("/v1/whoami").Has(`{"name":"watcher"}`)
}

func TestOnlyWhatTheUserMayDoIsOfferedAndThePageFollowsTheirRights(t *testing.T) {
	admin, p := startGuarded(t)
	declareShop(admin)
	admin.Publish("amq.default", `{"routing_key":"invoices","payload":"secret","message_id":"m"}`)
	admin.Put("/v1/users/clerk", JSON{"password": password}).Want(http.StatusCreated)
	admin.Put("permissions/clerk", `{"read":"^(invoices|orders|a\\-b)$"}`).Want(http.StatusCreated)
	p.open(inDefault + "queues/invoices")
	p.signIn("clerk", password)
	p.tick("m")
	p.seeOnly(".selection .button", "Delete")
	p.seeOnly("main .button:not(.selection *)", "Purge", "Search")
	for _, page := range []struct{ address, shows string }{
		{"overview", "invoices"}, {"queues", "invoices"}, {"exchanges", "orders"}, {"exchanges/orders", "order.paid.*"},
		{"routing", "order.paid.*"}, {"schedules", "No schedules that you may see"}, {"consumers", "No consumers that you may see"},
		{"dead-letters", "No dead letters that you may see"}, {"permissions", "Only an administrator"},
	} {
		p.open(inDefault + page.address)
		p.see("main", page.shows)
		p.seeOnly("main button.button")
	}

	p.open(inDefault + "queues/invoices")
	admin.Put("permissions/clerk", `{"configure":"^inv","write":"(?i)^AMQ"}`).Want(http.StatusOK)
	p.seeOnly(".page-header .button", "Delete", "Purge", "Pause", "Edit", "Publish")
	p.seeOnly(".preview", "secret")
	admin.Put("permissions/clerk", `{"configure":"","write":"","read":"^other$"}`).Want(http.StatusOK)
	p.see(".page-notice", "has no right to the queue")
	p.seeOnly("main :is(.button, .tile, .preview)")
	for _, address := range []string{"queues", "overview"} {
		p.open(inDefault + address)
		p.seeOnly(".empty strong", "No queues that you may see")
	}
	admin.Delete("permissions/clerk").Want(http.StatusNoContent)
	p.see(".page-notice", "has no access to the vhost")
	p.seeOnly(".empty")
}

func TestFormsOfAccessSendOnlyWhatWasChanged(t *testing.T) {
	admin, p := startGuarded(t)
	admin.Put("/v1/vhosts/staging", nil).Want(http.StatusCreated)
	admin.Put("/v1/users/bob", `{"tags":["administrator"]}`).Want(http.StatusCreated)
	admin.Put("permissions/bob", `{"configure":"^c","write":"^w","read":"^r"}`).Want(http.StatusCreated)
	p.open(inDefault + "permissions")
	p.signIn("admin", password)
	p.click("Grant access")
	p.fill("User", "bob ")
	p.holds("write", "^w")
	p.fill("Read", "^new ")
	admin.Put("permissions/bob", `{"configure":"^elsewhere"}`).Want(http.StatusOK)
	p.submit("Save rights", "Saved the rights of bob.")
	admin.Get("permissions/bob").Has(`{"configure":"^elsewhere","write":"^w","read":"^new"}`)

	p.click("bob")
	p.clickIn("[aria-label=Rights]", "Grant access")
	p.fill("Vhost", "staging")
	p.fill("Read", ".*")
	p.submit("Save rights", "Saved")
	p.seeOnly("[aria-label=Rights] tbody tr", "default ^elsewhere ^w ^new nothing EditWithdraw", "staging nothing nothing .* nothing EditWithdraw")

	p.clickIn(".page-header", "Edit")
	p.click("Monitoring")
	admin.Put("/v1/users/bob", `{"tags":["other"]}`).Want(http.StatusOK)
	p.submit("Save user", "Saved")
	admin.Get("/v1/users/bob").Has(`{"tags":["other","monitoring"]}`)

	p.clickIn(".page-header", "Edit")
	p.fill("Password", "new")
	admin.Delete("/v1/users/bob").Want(http.StatusNoContent)
	p.click("Save user")
	p.see("dialog .notice", "bob")
	admin.Get("/v1/users/bob").Want(http.StatusNotFound)
}

func TestAnyoneChangesTheirOwnPassword(t *testing.T) {
	admin, p := startGuarded(t)
	admin.Put("/v1/users/clerk", JSON{"password": password}).Want(http.StatusCreated)
	admin.Put("permissions/clerk", `{"read":"^mine$"}`).Want(http.StatusCreated)
	p.open("#/users/clerk")
	p.signIn("clerk", password)
	p.seeOnly("[aria-label=Rights] tbody tr", "default nothing nothing ^mine$ nothing")
	p.click("Change password")
	p.fill("Current password", "wrong")
	p.fill("New password", " a new one ")
	p.fill("New password again", "a new one")
	p.refused("Change password", "New password again", "differ")
	p.fill("New password again", " a new one ")
	p.refused("Change password", "Current password", "not your password")
	p.fill("Current password", password)
	p.submit("Change password", "Changed your password.")
	admin.Basic("clerk", " a new one ").Get("/v1/whoami").Want(http.StatusOK)
	p.do(chromedp.Reload())
	p.see("tbody", "this tab")
}
