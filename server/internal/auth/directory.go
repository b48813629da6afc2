package auth

import (
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/warrenmq/warren/storage/model"
)

// directory is every user, token and permission as the database had them at one moment.
type directory struct {
	version  string
	accounts map[string]*account    // by name
	tokens   map[string]model.Token // by digest

	askedAt      time.Time // by this node's clock; it holds every change committed before then
	databaseTime time.Time // what the database's clock showed in its answer
}

// account is a user with their rights.
type account struct {
	model.User
	passwordID     string
	admin, monitor bool
	grants         map[string]grant // by vhost
	rehashing      atomic.Bool      // whether a login has set out to replace an imported hash
}

// grant holds a pattern for each Right.
type grant [Send + 1]pattern

// credential is what a request proved: a token, or else a user's password.
type credential struct {
	tokenDigest      string
	user, passwordID string
}

func newDirectory(access model.Access) directory {
	d := directory{
		version:  access.Version,
		accounts: make(map[string]*account, len(access.Users)),
		tokens:   make(map[string]model.Token, len(access.Tokens)),
	}
	for _, user := range access.Users {
		d.accounts[user.Name] = newAccount(user)
	}
	for _, token := range access.Tokens {
		d.tokens[token.Digest] = token
	}
	for _, p := range access.Permissions {
		d.accounts[p.User].grants[p.Vhost] = grant{
			Configure: newPattern(p.Configure), Write: newPattern(p.Write), Read: newPattern(p.Read), Send: newPattern(p.Send),
		}
	}
	return d
}

// holder returns the account that a credential opens, or nil if it opens none.
func (d *directory) holder(c credential) *account {
	if c.tokenDigest == "" {
		if a := d.accounts[c.user]; a != nil && a.passwordID == c.passwordID {
			return a
		}
		return nil
	}
	token, known := d.tokens[c.tokenDigest]
	if !known || token.ExpiresAt != nil && !d.databaseTime.Add(d.age()).Before(*token.ExpiresAt) {
		return nil
	}
	return d.accounts[token.User]
}

func (d *directory) age() time.Duration { return time.Since(d.askedAt) }

func newAccount(user model.User) *account {
	return &account{
		User:       user,
		passwordID: passwordID(user.PasswordHash),
		admin:      slices.Contains(user.Tags, model.TagAdministrator),
		monitor:    slices.Contains(user.Tags, model.TagMonitoring),
		grants:     map[string]grant{},
	}
}

func (a *account) enters(vhost string) bool {
	_, granted := a.grants[vhost]
	return a.admin || granted
}

func (a *account) allows(vhost string, right Right, resource string) bool {
	if a.admin {
		return true
	}
	g, granted := a.grants[vhost]
	return granted && g[right](resource)
}

// refusesKey finds a key with which the user may not publish to the default exchange.
func (a *account) refusesKey(vhost string, keys iter.Seq[string]) (string, bool) {
	if !a.allows(vhost, Write, model.DefaultExchange) {
		for key := range keys {
			if !a.allows(vhost, Send, key) {
				return key, true
			}
		}
	}
	return "", false
}
