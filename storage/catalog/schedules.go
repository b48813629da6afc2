package catalog

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/warrenmq/warren/storage/model"
	"github.com/warrenmq/warren/storage/pg"
)

const (
	scheduleColumns = `name, cron, timezone, every_ms, exchange, message, paused, owner, version, next_at, last_at, last_error, created_at, clock_timestamp()`
	scheduleByName  = ` WHERE vhost_id = (SELECT id FROM warren.vhosts WHERE name = $1) AND name = $2`

	// saveSchedule takes the arguments that scheduleRow gives.
	saveSchedule = `
		INSERT INTO warren.schedules (vhost_id, name, cron, timezone, every_ms, exchange, message, paused, owner, next_at, due_at, last_error)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, CASE WHEN NOT $8 THEN greatest($10, now()) END, $11)
		ON CONFLICT (vhost_id, name) DO UPDATE SET (version, cron, timezone, every_ms, exchange, message, paused, owner, next_at, due_at, last_error) =
			(excluded.version, $3, $4, $5, $6, $7, $8, $9, $10, excluded.due_at, $11)
		RETURNING ` + scheduleColumns
)

func scheduleRow(vhostID int32, s model.Schedule) []any {
	return []any{vhostID, s.Name, s.Cron, s.Timezone, s.EveryMs, s.Exchange, s.Message, s.Paused, s.Owner, s.NextAt, s.LastError}
}

func scheduleTargets(s *model.Schedule) []any {
	return []any{
		&s.Name, &s.Cron, &s.Timezone, &s.EveryMs, &s.Exchange, &s.Message, &s.Paused, &s.Owner,
		&s.Version, &s.NextAt, &s.LastAt, &s.LastError, &s.CreatedAt, &s.ReadAt,
	}
}

func scanSchedule(row pgx.Row) (s model.Schedule, err error) {
	err = row.Scan(scheduleTargets(&s)...)
	return s, err
}

// firstSchedules selects schedules in the order of a statement, until their messages take the bytes that a parameter gives.
func firstSchedules(statement, bytes string) string {
	return `
		SELECT ` + scheduleColumns + ` FROM (
			SELECT *, sum(octet_length(message)) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before FROM (` + statement + `) first) weighed
		WHERE coalesce(before, 0) < ` + bytes
}

// Schedule finds a schedule by name.
func (s *Store) Schedule(ctx context.Context, vhost, name string) (model.Schedule, error) {
	var found []model.Schedule
	err := s.db.InVhost(ctx, vhost, func(p *pg.Pipeline) {
		pg.Collect(p.Add(`SELECT `+scheduleColumns+` FROM warren.schedules`+scheduleByName, vhost, name), &found, scanSchedule)
	})
	return only(found, err, "schedule", name)
}

// ScheduleNames lists the names of a vhost's schedules.
func (s *Store) ScheduleNames(ctx context.Context, vhost string, page model.Page) (names []string, err error) {
	err = s.db.InVhost(ctx, vhost, func(p *pg.Pipeline) {
		p.Add(`SELECT ARRAY(SELECT name FROM warren.schedules WHERE vhost_id = `+pg.VhostID("$4")+` AND `+pg.OnPage("name")+` ORDER BY name LIMIT $3)`,
			page.After, page.Prefix, page.Limit, vhost).Into(&names)
	})
	return names, err
}

// Schedules reads the named schedules in order, until their messages take so many bytes.
func (s *Store) Schedules(ctx context.Context, vhost string, names []string, bytes int) (found []model.Schedule, err error) {
	err = s.db.InVhost(ctx, vhost, func(p *pg.Pipeline) {
		pg.Collect(p.Add(firstSchedules(`SELECT * FROM warren.schedules WHERE vhost_id = `+pg.VhostID("$1")+` AND name = ANY ($2) ORDER BY name`, "$3"),
			vhost, names, bytes), &found, scanSchedule)
	})
	return found, err
}

// ScheduleEdit returns what a schedule is to be, or nil for none. One that does not exist has only its name and ReadAt.
type ScheduleEdit func(current model.Schedule) (*model.Schedule, error)

// EditSchedule creates, changes or deletes a schedule, while no tick of it is under way.
func (s *Store) EditSchedule(ctx context.Context, vhost, name string, edit ScheduleEdit) (saved model.Schedule, err error) {
	err = s.changeTopology(ctx, vhost, func(p *pg.Pipeline, vhostID int32) error {
		current := model.Schedule{ScheduleDefinition: model.ScheduleDefinition{Name: name}}
		p.Add(`SELECT `+scheduleColumns+` FROM warren.schedules`+scheduleByName+` FOR UPDATE`, vhost, name).Into(scheduleTargets(&current)...)
		p.Add(`SELECT clock_timestamp()`).Into(&current.ReadAt)
		if err := p.Send(); err != nil {
			return err
		}
		edited, err := edit(current)
		if err != nil {
			return err
		}
		if edited == nil {
			p.Add(`DELETE FROM warren.schedules`+scheduleByName, vhost, name)
		} else {
			p.Add(saveSchedule, scheduleRow(vhostID, *edited)...).Into(scheduleTargets(&saved)...)
		}
		return nil
	})
	return saved, err
}

// NoteRun records that a schedule has published out of turn.
func (s *Store) NoteRun(ctx context.Context, vhost, name string) error {
	return s.db.Look(ctx, func(p *pg.Pipeline) error {
		p.Add(`UPDATE warren.schedules SET last_at = now()`+scheduleByName, vhost, name)
		return nil
	})
}

// DueSchedules reads some of a vhost's schedules whose ticks were to be tried between two times.
func (s *Store) DueSchedules(ctx context.Context, vhostID int32, first, last time.Time, bytes int) (due []model.Schedule, err error) {
	err = s.db.Look(ctx, func(p *pg.Pipeline) error {
		pg.Collect(p.Add(firstSchedules(`SELECT * FROM warren.schedules WHERE due_at BETWEEN $2 AND $3 AND (vhost_id = $1) IS TRUE ORDER BY due_at LIMIT $4`, "$5"),
			vhostID, first, last, model.MaxBatch, bytes), &due, scanSchedule)
		return nil
	})
	return due, err
}

// PostponeTicks has the refused ticks of these versions of schedules tried again later, and records the reasons.
func (s *Store) PostponeTicks(ctx context.Context, versions []int64, reasons []string) error {
	return s.db.Look(ctx, func(p *pg.Pipeline) error {
		p.SkipFlush()
		p.Add(`UPDATE warren.schedules SET due_at = `+pg.RetryAt("next_at")+`, last_error = ($2::text[])[array_position($1, version)]
			WHERE version = ANY ($1)`, versions, reasons)
		return nil
	})
}
