// Package definitions imports and exports topology, users and permissions in RabbitMQ's definitions format.
//
// An import has three steps. read translates the file into Warren's terms, plan compares that with
// what the broker holds, and storage writes the difference in one transaction. The first two are pure.
package definitions

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/topology"
	"github.com/warrenmq/warren/storage/access"
	"github.com/warrenmq/warren/storage/catalog"
	"github.com/warrenmq/warren/storage/model"
)

// maxChanges bounds Report.Changes.
const maxChanges = 1000

// Options say how to import.
type Options struct {
	// Vhost, if not empty, takes the file's topology. It must exist.
	Vhost           string
	DryRun          bool
	SkipUnsupported bool
	// Update gives the queues and exchanges that exist the editable settings that the file states.
	Update bool
	// Force lets an update discard messages and cut history short.
	Force bool
	// Importer is the user who runs the import, and keeps their password.
	Importer string
}

// Report says what an import changed or would change.
type Report struct {
	Created, Updated, Unchanged Counts
	// Differing were left as they are, though the file states another setting.
	Differing         Counts
	Changes, Warnings []string
}

// Counts are numbers of objects.
type Counts struct {
	Bindings, Exchanges, Permissions, Queues, Schedules, Users, Vhosts int64
}

// Service imports and exports for administrators.
type Service struct {
	Catalog  *catalog.Store
	Access   *access.Store
	Auth     *auth.Service
	Topology *topology.Service
}

// Admit refuses a user who may not import or export, or a malformed vhost. It returns the vhost, or "" if none is named.
func Admit(user *auth.Principal, vhost *string) (string, error) {
	if !user.IsAdmin() {
		return "", model.Errorf(model.AccessRefused, "Only an administrator may import or export definitions.")
	}
	if vhost == nil {
		return "", nil
	}
	return *vhost, model.CheckName("vhost", *vhost)
}

// Import applies all of a file or none of it.
func (s Service) Import(ctx context.Context, content []byte, options Options) (Report, error) {
	if options.Force && !options.Update {
		return Report{}, model.Invalid("force", "force needs update=true. Without that, an import changes no queue that exists.")
	}
	f, err := read(content, options)
	if err != nil {
		return Report{}, err
	}
	if err := f.hashPasswords(ctx, s.Access); err != nil {
		return Report{}, err
	}
	var (
		report Report
		edits  []model.QueueChange
	)
	err = s.Catalog.ImportDefinitions(ctx, catalog.Import{
		Vhosts: slices.Collect(maps.Keys(f.vhosts)), DryRun: options.DryRun,
		Plan: func(current model.Definitions) (changes model.Definitions, err error) {
			if options.Vhost != "" && current.Vhosts[0].IsNew {
				return changes, model.Missing("vhost", options.Vhost)
			}
			changes, report, err = f.plan(current, options)
			return changes, err
		},
		Approve: func(changes []model.QueueChange) error {
			if edits = changes; !options.Force && slices.ContainsFunc(edits, topology.NeedsForce) {
				return topology.ErrNeedsForce
			}
			return nil
		},
	})
	if errors.Is(err, topology.ErrNeedsForce) {
		return Report{}, s.refuseLosses(ctx, edits)
	} else if err != nil {
		return Report{}, err
	}
	s.Auth.Sync(ctx)
	losses, _, err := s.losses(ctx, edits)
	report.Warnings = append(losses.summary(), report.Warnings...)
	if options.DryRun {
		return report, err
	}
	return report, model.Interrupted(cmp.Or(s.Topology.ApplySettings(ctx, edits...), err))
}

// hashPasswords gives a hash to each user whose password is in the clear: the present one if it fits, so
// that a repeated import changes nothing. Hashing is slow, so this comes before the import takes its locks.
func (f *file) hashPasswords(ctx context.Context, store *access.Store) error {
	if !slices.ContainsFunc(sortedValues(f.users), func(u user) bool { return u.password != "" }) {
		return nil
	}
	held, err := store.UserDefinitions(ctx)
	if err != nil {
		return err
	}
	present := index(held, userName)
	for name, u := range f.users {
		if u.password == "" {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if u.PasswordHash = present[name].PasswordHash; !auth.CheckPassword(u.PasswordHash, u.password) {
			if u.PasswordHash, err = auth.HashPassword(u.password); err != nil {
				return err
			}
		}
		f.users[name] = u
	}
	return nil
}

// Export writes the definitions of the whole broker or, if vhost is not empty, that vhost's topology.
func (s Service) Export(ctx context.Context, vhost string) ([]byte, error) {
	current, err := s.Catalog.Definitions(ctx, vhost)
	if err != nil {
		return nil, err
	}
	return write(current, vhost != "")
}
