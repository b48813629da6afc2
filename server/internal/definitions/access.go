package definitions

import (
	"cmp"
	"errors"
	"slices"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/storage/model"
)

const (
	// ownHashKey holds a bcrypt hash, which RabbitMQ cannot check.
	ownHashKey = "warren_password_hash"
	// sendKey holds a right that RabbitMQ does not have.
	sendKey = "warren_send"
)

type user struct {
	model.UserDefinition
	// password is set instead of the hash where a file has it in the clear.
	password string
}

func (f *file) readUser(entry object) {
	var u user
	u.Name, u.password = entry.requiredText("name"), entry.text("password")
	s := about("user", u.Name, "")
	u.PasswordHash = f.readPasswordHash(entry, s)
	if u.password != "" && u.PasswordHash != "" {
		entry.fail("password", "cannot stand beside a password hash. Keep one of the two")
	}
	if len(u.password) > model.MaxPasswordBytes {
		entry.fail("password", "is longer than %d bytes", model.MaxPasswordBytes)
	}
	var err error
	if u.Tags, err = model.CleanTags(entry.words("tags")); err != nil {
		entry.fail("tags", "is malformed: %s", trimStop(err))
	}
	for _, tag := range u.Tags {
		if tag != model.TagAdministrator && tag != model.TagMonitoring {
			f.warnings.add(s, "the tag %q is kept, and grants nothing here", tag)
		}
	}
	if limits := entry.take("limits"); limits != nil && !isEmpty(limits) {
		f.warnings.add(s, "max-connections and max-channels are not enforced")
	}
	if u.Name == model.Guest && (u.password == model.Guest || auth.CheckPassword(u.PasswordHash, model.Guest)) {
		u.password, u.PasswordHash = "", ""
		f.warnings.add(s, "has RabbitMQ's well-known password, which counts as no password. Set another, or delete the user")
	}
	f.warnOfUnread(entry, s)
	if f.check(s, model.CheckName("its name", u.Name)) {
		f.users.add(entry, u.Name, u)
	}
}

// readPasswordHash returns the stored form of a user's hash, or "" if there is none that Warren can check.
func (f *file) readPasswordHash(entry object, s subject) string {
	hash, algorithm, own := entry.text("password_hash"), entry.text("hashing_algorithm"), entry.text(ownHashKey)
	if hash == "" && own != "" {
		if auth.CheckStored(own) != nil {
			entry.fail(ownHashKey, "is not a hash that Warren exported")
		}
		return own
	}
	stored, err := auth.FromRabbitMQ(hash, cmp.Or(algorithm, algorithmByLength[len(hash)], auth.RabbitSHA256))
	switch {
	case errors.Is(err, auth.ErrUnknownAlgorithm):
		f.unsupported.add(s, "its password is hashed by %q, which Warren cannot check", algorithm)
	case err != nil:
		entry.fail("password_hash", "is malformed: %v", err)
	}
	return stored
}

// algorithmByLength serves files that name no algorithm: RabbitMQ wrote none before 3.6.
var algorithmByLength = map[int]string{28: "rabbit_password_hashing_md5", 92: "rabbit_password_hashing_sha512"}

func (f *file) readPermission(entry object) {
	v := f.vhostOf(entry)
	p := model.PermissionDefinition{
		User: entry.requiredText("user"), Configure: entry.text("configure"), Write: entry.text("write"), Read: entry.text("read"),
		Send: entry.text(sendKey),
	}
	s := about("permission of user", p.User, v.name)
	for _, right := range [][2]string{{"configure", p.Configure}, {"write", p.Write}, {"read", p.Read}, {sendKey, p.Send}} {
		if err := auth.CheckPattern(right[1]); err != nil {
			f.bar(v, p.User, s, "for "+right[0]+", "+err.Error())
		}
	}
	f.warnOfUnread(entry, s)
	v.permissions.add(entry, p.User, p)
}

func (f *file) readTopicPermission(entry object) {
	v, name := f.vhostOf(entry), entry.requiredText("user")
	s := about("topic permission of user", name, v.name)
	everything := []string{".*", "^.*", "^.*$"}
	if slices.Contains(everything, entry.text("write")) && slices.Contains(everything, entry.text("read")) {
		f.warnings.add(s, "restricts nothing, and is ignored")
		return
	}
	f.bar(v, name, s, "Warren cannot restrict routing keys")
}

// bar takes all of a user's rights in a vhost, since the rest without a restriction would be more than the file grants.
func (f *file) bar(v *vhost, name string, s subject, cause string) {
	v.barred[name] = true
	outcome := "the user gets no rights in this vhost"
	if slices.Contains(f.users[name].Tags, model.TagAdministrator) {
		outcome = "the user gets no permission in this vhost, but has every right as an administrator"
	}
	f.unsupported.add(s, "%s; without it, %s", cause, outcome)
}
