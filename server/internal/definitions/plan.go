package definitions

import (
	"maps"
	"slices"
	"strings"

	"github.com/warrenmq/warren/server/internal/auth"
	"github.com/warrenmq/warren/server/internal/routing"
	"github.com/warrenmq/warren/storage/model"
)

// planner compares a file with what the broker holds.
type planner struct {
	report              Report
	warnings, conflicts notes
	users               map[string]model.UserDefinition
	importer            string
	update              bool
}

// plan returns what must be written for the broker to hold the file. It changes neither.
func (f *file) plan(current model.Definitions, options Options) (model.Definitions, Report, error) {
	p := planner{
		warnings: slices.Clone(f.warnings),
		users:    index(current.Users, userName),
		importer: options.Importer,
		update:   options.Update,
	}
	var changes model.Definitions
	for _, u := range sortedValues(f.users) {
		if changed, ok := p.planUser(u.UserDefinition); ok {
			changes.Users = append(changes.Users, changed)
		}
	}
	vhosts := index(current.Vhosts, func(v model.VhostDefinition) string { return v.Name })
	for _, v := range sortedValues(f.vhosts) {
		held := vhosts[v.name]
		if held.IsNew {
			p.create(&p.report.Created.Vhosts, about("vhost", v.name, ""))
		} else {
			p.report.Unchanged.Vhosts++
		}
		change := model.VhostDefinition{Name: v.name}
		change.Exchanges, change.EditedExchanges = p.planExchanges(v, held)
		change.Queues, change.EditedQueues = p.planQueues(v, held)
		var err error
		if change.Bindings, err = p.planBindings(v, held); err != nil {
			return model.Definitions{}, Report{}, err
		}
		change.Permissions, change.Barred = p.planPermissions(v, held)
		change.Schedules = p.planSchedules(v, held, current.ReadAt)
		changes.Vhosts = append(changes.Vhosts, change)
	}
	if len(p.conflicts) > 0 {
		return model.Definitions{}, Report{}, model.Errorf(model.Conflict,
			"Nothing was imported, because some things exist with other settings. Delete them, or change the file: %s.",
			firstFew(p.conflicts.lines(), "; "))
	}
	for _, line := range f.unsupported.lines() {
		p.report.Warnings = append(p.report.Warnings, "skipped: "+line)
	}
	p.report.Warnings = append(p.report.Warnings, p.warnings.summary()...)
	return changes, p.report, nil
}

func index[T any](items []T, key func(T) string) map[string]T {
	byKey := make(map[string]T, len(items))
	for _, item := range items {
		byKey[key(item)] = item
	}
	return byKey
}

func (p *planner) create(count *int64, s subject) { p.change(count, "create", s) }

func (p *planner) change(count *int64, verb string, s subject) { p.record(count, verb+" "+s.String()) }

func (p *planner) record(count *int64, line string) {
	*count++
	if len(p.report.Changes) < maxChanges {
		p.report.Changes = append(p.report.Changes, line)
	}
}

func (p *planner) planUser(u model.UserDefinition) (_ model.UserDefinition, changed bool) {
	s := about("user", u.Name, "")
	held, exists := p.users[u.Name]
	// A trip through RabbitMQ loses our hashes, and must not lock anyone out on the way back.
	if u.PasswordHash == "" && held.PasswordHash != "" {
		p.warnings.add(s, "has no password in the file, and keeps the present one")
	}
	if u.PasswordHash == "" || auth.SamePassword(u.PasswordHash, held.PasswordHash) {
		u.PasswordHash = held.PasswordHash
	}
	if u.Name == p.importer && held.PasswordHash != "" && u.PasswordHash != held.PasswordHash {
		p.warnings.add(s, "runs this import, and keeps the present password instead of the one in the file")
		u.PasswordHash = held.PasswordHash
	}
	p.users[u.Name] = u
	var differing []string
	if u.PasswordHash != held.PasswordHash {
		differing = append(differing, "password")
	}
	if !slices.Equal(slices.Sorted(slices.Values(u.Tags)), slices.Sorted(slices.Values(held.Tags))) {
		differing = append(differing, "tags")
	}
	switch {
	case !exists:
		p.create(&p.report.Created.Users, s)
	case len(differing) > 0:
		p.change(&p.report.Updated.Users, "update the "+strings.Join(differing, " and ")+" of", s)
	default:
		p.report.Unchanged.Users++
		return u, false
	}
	return u, true
}

func (p *planner) planPermissions(v *vhost, held model.VhostDefinition) (granted []model.PermissionDefinition, barred []string) {
	permissions := index(held.Permissions, func(each model.PermissionDefinition) string { return each.User })
	for _, name := range slices.Sorted(maps.Keys(v.barred)) {
		if _, exists := permissions[name]; exists {
			p.change(&p.report.Updated.Permissions, "revoke", about("permission of user", name, v.name))
			barred = append(barred, name)
		}
	}
	for _, wanted := range sortedValues(v.permissions) {
		s := about("permission of user", wanted.User, v.name)
		_, userExists := p.users[wanted.User]
		present, exists := permissions[wanted.User]
		switch {
		case v.barred[wanted.User]:
		case !userExists:
			p.warnings.add(s, "left out, since there is no such user")
		case present == wanted:
			p.report.Unchanged.Permissions++
		case exists:
			p.change(&p.report.Updated.Permissions, "update", s)
			granted = append(granted, wanted)
		default:
			p.create(&p.report.Created.Permissions, s)
			granted = append(granted, wanted)
		}
	}
	return granted, barred
}

func userName(u model.UserDefinition) string   { return u.Name }
func exchangeName(e model.Exchange) string     { return e.Name }
func queueName(q model.QueueDefinition) string { return q.Name }

func (p *planner) planExchanges(v *vhost, held model.VhostDefinition) (created, edited []model.Exchange) {
	exchanges := index(held.Exchanges, exchangeName)
	for _, wanted := range sortedValues(v.exchanges) {
		s := about(exchange, wanted.Name, v.name)
		present, exists := exchanges[wanted.Name]
		if !exists {
			p.create(&p.report.Created.Exchanges, s)
			created = append(created, wanted.Exchange)
		} else if p.compareExchanges(s, wanted, present) {
			edited = append(edited, wanted.Exchange)
		}
	}
	return created, edited
}

func (p *planner) planQueues(v *vhost, held model.VhostDefinition) (created, edited []model.QueueDefinition) {
	queues := index(held.Queues, queueName)
	for _, wanted := range sortedValues(v.queues) {
		s := about(queue, wanted.Name, v.name)
		present, exists := queues[wanted.Name]
		if !exists {
			p.create(&p.report.Created.Queues, s)
			created = append(created, model.QueueDefinition{Name: wanted.Name, QueueSettings: wanted.WithDefaults()})
		} else if settings, changed := p.compareQueues(s, wanted, present.QueueSettings); changed {
			edited = append(edited, model.QueueDefinition{Name: wanted.Name, QueueSettings: settings})
		}
	}
	return created, edited
}

func (p *planner) planBindings(v *vhost, held model.VhostDefinition) (created []model.Binding, err error) {
	exchanges, queues := index(held.Exchanges, exchangeName), index(held.Queues, queueName)
	for name, e := range v.exchanges {
		exchanges[name] = e.Exchange
	}
	for name, q := range v.queues {
		queues[name] = q.QueueDefinition
	}
	bindings := index(held.Bindings, model.Binding.ID)
	for _, b := range slices.SortedFunc(maps.Values(v.bindings), compareBindings) {
		s := aboutBinding(b, v.name)
		source, sourceExists := exchanges[b.Source]
		destination, destinationExists := queues[b.Destination]
		if b.ToExchange {
			_, destinationExists = exchanges[b.Destination]
		}
		if source.Type == "headers" {
			if err := routing.CheckHeaderRule([]byte(b.Arguments)); err != nil {
				return nil, model.Invalid("bindings", "In the %s, %v.", s, err)
			}
		}
		_, exists := bindings[b.ID()]
		switch {
		case exists:
			p.report.Unchanged.Bindings++
		// Files that are kept by hand often outlive a queue, and such a binding routes nothing.
		case !sourceExists:
			p.warnings.add(s, "left out, since there is no exchange %q", b.Source)
		case !destinationExists:
			p.warnings.add(s, "left out, since there is no %s %q", destinationOf(b).kind, b.Destination)
		case !b.ToExchange && model.Or(destination.Exclusive, false):
			p.conflicts.add(s, "the queue is exclusive to a channel")
		default:
			p.create(&p.report.Created.Bindings, s)
			created = append(created, b)
		}
	}
	return created, nil
}
